"""Moved to `acting.actions`."""

from rtpose_driver.simulator.acting.actions import LAP_S, acted, improvised

__all__ = ["LAP_S", "acted", "improvised"]
