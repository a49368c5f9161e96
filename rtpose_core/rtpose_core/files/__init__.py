"""Safe outputs, and label files."""
