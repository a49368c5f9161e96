"""The live and review pages."""
