"""Moved to `people.motion`."""

from rtpose_driver.simulator.people.motion import SAMPLE_RATE_HZ, Motion, read_motions

__all__ = ["SAMPLE_RATE_HZ", "Motion", "read_motions"]
