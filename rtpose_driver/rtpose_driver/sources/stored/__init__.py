"""Sources that are files or folders. Each is a `Source`, with a row in `sources/kinds.py`."""
