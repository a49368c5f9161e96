"""The base classes for the settings of a kind of network. A preset chooses settings, and a model file stores them.

Settings need no torch, so that a model file can be checked quickly. The methods that build something import it.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from jaxtyping import Float64

from rtpose_core.frames.grid import REALTIME, Grid, SparseRecipe
from rtpose_core.schema import Frozen
from rtpose_inference.settings import MAX_LAG_S, Lags, Pillars

if TYPE_CHECKING:
    from rtpose_inference.encodings.encoding import Encoding
    from rtpose_inference.pose_network import PoseNetwork

MAX_PILLAR_VOXELS = 2**13
NEEDS_SPARSE_GRID = "a network that reads pillars or points needs a sharpened grid, such as realtime"

Changes = dict[str, Any]
"""What a --config file says: only the keys that change, nested as they are in the configuration."""


class Architecture(Frozen):
    """The settings of one kind of network. They also say what it reads, and build it and its encoding."""

    kind: str

    @abstractmethod
    def build(self, grid: Grid, channels: int) -> "PoseNetwork":
        """A new network, for tensors on this grid with this many Doppler channels."""

    @abstractmethod
    def build_encoding(self, grid: Grid, channels: int) -> "Encoding":
        """The encoding that turns recent frames into the network's input."""

    @property
    def tensor_lags_s(self) -> tuple[float, ...]:
        """The ages of the frames whose tensors the network reads."""
        return ()

    @property
    def point_lags_s(self) -> tuple[float, ...]:
        """The ages of the frames whose strongest points the network reads."""
        return ()

    @classmethod
    def preset_changes(cls, grid: Grid, pillars: Pillars | None) -> dict[str, Changes]:  # noqa: ARG003
        """The presets of a built-in kind, by name. Each changes a size's recipe, which has this grid and pillars."""
        return {}

    def adapted(self, joints: Float64[np.ndarray, "person 15 3"]) -> Self:  # noqa: ARG002
        """These settings with any that come from the training labels, for a network that is trained from scratch."""
        return self

    def changes_for_period(self, frame_period_s: float) -> Changes:  # noqa: ARG002
        """The settings that should change when the network is trained on a radar with this frame period."""
        return {}

    def check_usable(self, grid: Grid) -> None:
        """Raises `ValueError` if the network cannot be built on this grid, or cannot be given its frames."""
        if self.point_lags_s and not isinstance(grid.recipe, SparseRecipe):
            raise ValueError(NEEDS_SPARSE_GRID)
        _check_lags(self.tensor_lags_s)
        _check_lags(self.point_lags_s)


class ReadsTensor(Architecture):
    """The network gets (batch, Doppler, z, y, x), or with pillars the entries that are not zero."""

    pillars: Pillars | None = None

    @property
    def tensor_lags_s(self) -> tuple[float, ...]:
        return self.pillars.lags_s if self.pillars else (0.0,)

    def build_encoding(self, grid: Grid, channels: int) -> "Encoding":
        from rtpose_inference.encodings.pillars import PillarEncoding
        from rtpose_inference.encodings.volume import VolumeEncoding

        if self.pillars:
            return PillarEncoding(self.pillars, grid, channels)
        return VolumeEncoding(grid, channels)

    def check_usable(self, grid: Grid) -> None:
        if self.pillars:
            _check_pillars(self.pillars, grid)
        super().check_usable(grid)


class ReadsPoints(Architecture):
    """The network gets (batch, lag, 256, 5): the strongest moving CFAR points, then rows of zeros."""

    lags_s: Lags = (0.0,)

    @property
    def point_lags_s(self) -> tuple[float, ...]:
        return self.lags_s

    def build_encoding(self, grid: Grid, channels: int) -> "Encoding":  # noqa: ARG002
        from rtpose_inference.encodings.points import PointEncoding

        return PointEncoding()


def one_person_changes(grid: Grid, pillars: Pillars | None) -> Changes:
    """What the presets share whose network reads points and gives one person.

    Points need a sparse grid, which a size with pillars has.
    """
    return {
        "grid": grid if pillars else REALTIME,
        "decoding": {"threshold": 0.5, "keep_threshold": 0.3},
    }


def _check_lags(lags_s: tuple[float, ...]) -> None:
    if not lags_s:
        return
    if lags_s[0] != 0 or list(lags_s) != sorted(set(lags_s)):
        raise ValueError("lags_s must start at 0 and rise")
    if lags_s[-1] > MAX_LAG_S:
        raise ValueError(f"the network looks back {lags_s[-1]:g} s; the limit is {MAX_LAG_S:g}")


def _check_pillars(pillars: Pillars, grid: Grid) -> None:
    if not isinstance(grid.recipe, SparseRecipe):
        raise ValueError(NEEDS_SPARSE_GRID)
    if grid.y.count % pillars.cells or grid.x.count % pillars.cells:
        raise ValueError(f"the grid's y and x counts must be multiples of pillars.cells, {pillars.cells}")
    if len(pillars.lags_s) * grid.z.count * pillars.cells**2 > MAX_PILLAR_VOXELS:
        raise ValueError(f"over all its lags, a pillar has more than the limit of {MAX_PILLAR_VOXELS:,} voxels")
