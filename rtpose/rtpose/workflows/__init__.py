"""Each longer command from start to end."""
