"""The tensor node."""
