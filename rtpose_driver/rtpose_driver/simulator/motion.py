"""Moved to `people.motion` and `people.motion_files`."""

from rtpose_driver.simulator.people.motion import SAMPLE_RATE_HZ, Motion
from rtpose_driver.simulator.people.motion_files import read_motions

__all__ = ["SAMPLE_RATE_HZ", "Motion", "read_motions"]
