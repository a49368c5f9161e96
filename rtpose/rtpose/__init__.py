"""Human poses from raw radar: the Python API, the command line and the one-process graph."""

from rtpose.api import open_source, points, poses, tensors, tracker
from rtpose_core.errors import InputError, WithheldError

__all__ = ["InputError", "WithheldError", "open_source", "points", "poses", "tensors", "tracker"]
