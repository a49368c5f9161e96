"""A TI board's USB ports: its console and its stream of points."""
