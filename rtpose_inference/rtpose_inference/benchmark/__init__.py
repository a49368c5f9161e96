"""The paper's tables, for which every preset is trained and scored in the same way."""
