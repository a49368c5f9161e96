"""Runs the model `general` on a stream of tensors, and gives the people in each. It does not track them."""

import math

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import RadarTensor, SparseTensor
from rtpose_core.frames.grid import Grid
from rtpose_core.frames.twist import RadarTwist
from rtpose_core.people.skeleton import Person
from rtpose_inference.models.general_card import GeneralCard
from rtpose_inference.networks.general.network import General
from rtpose_inference.networks.general.steps import STEP_S
from rtpose_inference.runtime.detections import RadarMove
from rtpose_inference.runtime.general_stream import GeneralStream
from rtpose_inference.runtime.own_motion import Odometry


class GeneralEstimator:
    """It remembers the past, so each stream needs its own, and must be given in order.

    The network is so small that it runs on one thread of the CPU, even where there is a GPU.
    """

    def __init__(self, card: GeneralCard, network: General[np.ndarray]) -> None:
        self.card = card
        self.network = network
        self._stream: GeneralStream | None = None
        self._radar_to_floor = np.eye(4)
        self._floor_to_radar = np.eye(4)
        self._last_ns = 0
        self._taken_grid = card.grid

    def reset(self) -> None:
        self._stream = None

    def warm_up(self) -> None:
        """Runs a made-up echo, so that the first real frame does not wait for kernels to be loaded."""
        stream = GeneralStream(self.card, self.network, height_m=1, tilt_rad=0)
        for step in range(2):
            stream.people(step * STEP_S, np.array([[2, 0, 1, 1, 20, 1]] * 4, np.float32))

    def warnings(self) -> list[str]:
        """What seems wrong with the stream so far."""
        return self._stream.warnings() if self._stream else []

    def radar_move(self) -> RadarMove:
        """What the radar did before the latest frame."""
        if self._stream is None:
            return RadarMove()
        move = self._stream.move
        if move.before_to_now is None:
            return RadarMove(is_known=move.is_known)
        return RadarMove(self._floor_to_radar @ move.before_to_now @ self._radar_to_floor, move.is_known)

    def detections(
        self, tensor: RadarTensor, threshold: float, *, at_least_one: bool = False, odometry: RadarTwist | None = None
    ) -> list[Person]:
        """The people with at least that score, best first, in the radar's frame. Their ids are their ranks.

        With `at_least_one` the best is given however low its score, if anything has moved at all.
        """
        if not (isinstance(tensor, SparseTensor) and self._takes(tensor.grid)):
            grid = self.card.grid.model_dump_json()
            raise InputError(f"a tensor is not on this model's grid; set the tensor node's grid parameter to {grid}")
        level_odometry = None
        if odometry is not None:
            to_level = tensor.radar_to_grid[:3, :3]
            level_odometry = Odometry((to_level @ odometry.velocity_mps)[:2], (to_level @ odometry.turning_radps)[2])
        people = self._stream_for(tensor).people(tensor.header.stamp_ns / 1e9, tensor.cloud, level_odometry)
        kept = [person for person in people if person.score >= threshold]
        if at_least_one and not kept:
            kept = people[:1]
        return [person.moved(self._floor_to_radar) for person in kept]

    def _takes(self, grid: Grid) -> bool:
        """A stream's tensors share one grid, so that is compared only once."""
        if grid is self._taken_grid or self.card.takes(grid):
            self._taken_grid = grid
            return True
        return False

    def _stream_for(self, tensor: SparseTensor) -> GeneralStream:
        """All is forgotten if the mount changes, or if time goes back, as when a bag starts again."""
        to_floor = tensor.radar_to_grid
        is_same_mount = np.array_equal(to_floor, self._radar_to_floor)
        if self._stream is None or tensor.header.stamp_ns < self._last_ns or not is_same_mount:
            self._radar_to_floor = to_floor
            self._floor_to_radar = np.linalg.inv(to_floor)
            tilt_rad = math.atan2(-to_floor[2, 0], to_floor[0, 0])
            self._stream = GeneralStream(self.card, self.network, height_m=to_floor[2, 3], tilt_rad=tilt_rad)
        self._last_ns = tensor.header.stamp_ns
        return self._stream
