"""The rtpose command line and the one-process graph."""
