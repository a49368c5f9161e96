"""The one-process graph."""
