"""Moved to `people.variation`."""

from rtpose_driver.simulator.people.variation import varied

__all__ = ["varied"]
