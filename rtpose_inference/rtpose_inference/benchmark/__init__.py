"""The paper's tables: every preset trained and scored alike."""
