"""CFAR points as a 4D tensor."""

from rtpose_core.frames.frames import RadarPoints

sparse_entries = RadarPoints.entries
