"""Sources whose frames come as a radar takes them. Each is a `LiveSource`, opened by `sources/kinds.py`."""
