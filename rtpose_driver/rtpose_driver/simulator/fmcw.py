"""Moved to `adc.fmcw`."""

from rtpose_driver.simulator.adc.fmcw import Fmcw, Paths

__all__ = ["Fmcw", "Paths"]
