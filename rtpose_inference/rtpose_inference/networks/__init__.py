"""The built-in kinds of network. Each folder has a `settings.py`, which needs no torch, and a `network.py`."""
