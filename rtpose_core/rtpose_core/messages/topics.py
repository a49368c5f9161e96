"""The old place of `rtpose_core.topics`."""

from rtpose_core.topics import *  # noqa: F403
