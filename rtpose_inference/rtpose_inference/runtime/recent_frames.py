"""The last few tensors of a stream."""

import math
from collections import deque

import numpy as np

from rtpose_core.frames.frames import KEPT_POINTS, POINT_COLUMNS, RadarTensor
from rtpose_inference.encodings.history import LAG_TOLERANCE_S, MISSING, History, past_frames
from rtpose_inference.models.config import ModelConfig


class RecentFrames:
    """Keeps as many tensors as a network looks back on, and picks those that have the ages of its lags."""

    def __init__(self, config: ModelConfig) -> None:
        self._tensor_lags_s = config.network.tensor_lags_s
        self._point_lags_s = config.network.point_lags_s
        self._span_ns = math.ceil((config.lags_s[-1] + LAG_TOLERANCE_S) * 1e9)
        self._tensors: deque[RadarTensor] = deque()

    def clear(self) -> None:
        self._tensors.clear()

    def add(self, tensor: RadarTensor) -> None:
        """If time has not moved forward, as when a bag starts again, all earlier tensors are forgotten."""
        now_ns = tensor.header.stamp_ns
        if self._tensors and now_ns <= self._tensors[-1].header.stamp_ns:
            self._tensors.clear()
        self._tensors.append(tensor)
        while self._tensors[0].header.stamp_ns < now_ns - self._span_ns:
            self._tensors.popleft()

    def history(self) -> History:
        """What the network sees at the time of the last tensor."""
        tensors = list(self._tensors)
        stamps_ns = np.array([tensor.header.stamp_ns for tensor in tensors])
        tensor_frames = past_frames(stamps_ns, self._tensor_lags_s)
        contents = [None if frame == MISSING else tensors[frame].content for frame in tensor_frames]

        point_frames = past_frames(stamps_ns, self._point_lags_s)
        has_frame = point_frames != MISSING
        points = np.zeros((len(point_frames), KEPT_POINTS, len(POINT_COLUMNS)), np.float16)
        for lag in np.flatnonzero(has_frame):
            points[lag] = tensors[point_frames[lag]].points
        return History(contents, points, has_frame, tensors[-1].scale)
