"""The axes of a body part at many times. Time is the last axis of each array, which is several times faster."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_driver.simulator.signals import Signal

Vectors = Float64[np.ndarray, "3 time"]
UP = np.array([[0.0], [0.0], [1.0]])


class Axes(NamedTuple):
    """Three unit vectors. Each method turns them about one of their own, by the right-hand rule."""

    forward: Vectors
    left: Vectors
    up: Vectors

    @classmethod
    def facing(cls, heading_rad: Signal) -> "Axes":
        cos, sin = np.cos(heading_rad), np.sin(heading_rad)
        zero = np.zeros_like(cos)
        return cls(np.array([cos, sin, zero]), np.array([-sin, cos, zero]), UP + zero)

    def pitched(self, angle_rad: Signal) -> "Axes":
        """The top goes forward."""
        up, forward = _turned(self.up, self.forward, angle_rad)
        return Axes(forward, self.left, up)

    def rolled(self, angle_rad: Signal) -> "Axes":
        """The top goes to the right."""
        left, up = _turned(self.left, self.up, angle_rad)
        return Axes(self.forward, left, up)

    def yawed(self, angle_rad: Signal) -> "Axes":
        """The front goes to the left."""
        forward, left = _turned(self.forward, self.left, angle_rad)
        return Axes(forward, left, self.up)


def _turned(first: Vectors, second: Vectors, angle_rad: Signal) -> tuple[Vectors, Vectors]:
    """Both vectors, after the first has turned toward the second."""
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return cos * first + sin * second, cos * second - sin * first


def dot(first: Vectors, second: Vectors) -> Signal:
    return (first * second).sum(axis=0)


def length(vectors: Vectors) -> Signal:
    return np.sqrt(dot(vectors, vectors))


def upper_arm_axes(chest: Axes, outward: int, angles_rad: Float64[np.ndarray, "3 time"]) -> Axes:
    """The arm hangs down these axes. The angles are its swing forward, its lift sideways, and its roll outward."""
    swing, lift, roll = angles_rad
    return chest.pitched(-swing).rolled(outward * lift).yawed(outward * roll)
