"""Moved to `people.body`."""

from rtpose_driver.simulator.people.body import Body

__all__ = ["Body"]
