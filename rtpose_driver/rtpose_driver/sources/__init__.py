"""One module for each kind of SOURCE."""
