"""Moved to `adc.radar`."""

from rtpose_driver.simulator.adc.radar import SimulatedRadar

__all__ = ["SimulatedRadar"]
