"""The one front end that nodes, commands and training all call."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rtpose_core.compute.devices import CPU, device_name
from rtpose_core.compute.parallel import ahead
from rtpose_core.errors import InputError
from rtpose_core.frames.data_health import HEALTHY, DataHealth
from rtpose_core.frames.frames import (
    AdcFrame,
    DenseTensor,
    Header,
    PointFrame,
    RadarFrame,
    RadarPoints,
    RadarTensor,
    SparseTensor,
)
from rtpose_core.frames.grid import Grid, Levelled, SparseRecipe, Upstream
from rtpose_core.rig.radar import AnyInfo, AnyRadar, PointInfo, PointRadar, RadarInfo, check_height_known
from rtpose_core.rig.transforms import transformed
from rtpose_processing.dense.beamformer import FLOAT16_MAX
from rtpose_processing.dense.on_cpu import DenseFormer
from rtpose_processing.health.screening import Screened, Screener, compile_repairs
from rtpose_processing.points.cfar import PointFinder
from rtpose_processing.points.sparse_tensor import sharpened

if TYPE_CHECKING:
    from rtpose_processing.dense.on_gpu import TorchTensor

SNR_RANGE_DB = (1.0, 100.0)
"""A radar's own strengths are held to this, since a point of no strength would vanish from the tensor."""
FARTHEST_M = 1000.0


def check_grid_suits(grid: Grid, radar: AnyRadar, source: object) -> None:
    if isinstance(radar, PointRadar) and not isinstance(grid.recipe, SparseRecipe):
        raise InputError(
            f"{source} has a radar's own points, and a {grid.recipe.kind} grid is beamformed from ADC; "
            "use the grid room or realtime, or a model on one of them"
        )
    if isinstance(grid.recipe, Levelled):
        check_height_known(radar, source)


class Processor:
    """It keeps nothing from one frame to the next. Dense tensors share a buffer, so they are made one at a time."""

    def __init__(self, info: AnyInfo, grid: Grid, device: str = CPU, *, stay_on_device: bool = False) -> None:
        """`device` makes dense tensors. CFAR points, and so sharpened tensors, are quick enough on the CPU.

        With `stay_on_device`, values made on a GPU stay there for a network, until the next frame overwrites them.
        """
        check_grid_suits(grid, info.radar, "this source")
        self.info, self.grid, self._device, self._stay = info, grid, device_name(device), stay_on_device
        self._radar_to_grid = grid.from_radar(info.radar.mount)

    @property
    def _adc_info(self) -> RadarInfo:
        if isinstance(self.info, PointInfo):
            raise InputError("this radar gives points, and was handed an ADC frame")
        return self.info

    @cached_property
    def dense(self) -> "DenseFormer | TorchTensor":
        tables = DenseFormer(self._adc_info, self.grid)
        if self._device == CPU:
            return tables
        from rtpose_processing.dense.on_gpu import TorchTensor

        return TorchTensor(tables, self._device, stay_on_device=self._stay)

    @cached_property
    def point_finder(self) -> PointFinder:
        return PointFinder(self._adc_info, self.grid.cfar)

    @cached_property
    def screener(self) -> Screener:
        return Screener(self._adc_info, averages_twins=not isinstance(self.grid.recipe, Upstream))

    def __call__(self, frame: RadarFrame) -> "Products":
        return Products(self, frame)

    def sparse_tensor(self, frame: RadarFrame, points: RadarPoints, recipe: SparseRecipe) -> SparseTensor:
        if isinstance(frame, PointFrame):
            points = _within_bounds(points)
        if isinstance(recipe, Levelled):
            points = replace(points, xyz_m=transformed(self._radar_to_grid, points.xyz_m))
        return SparseTensor(
            header=frame.header,
            number=frame.number,
            grid=self.grid,
            velocities_mps=np.array(recipe.velocities_mps),
            entries=sharpened(points, self.grid, recipe),
            points=points.strongest(with_still=isinstance(recipe, Levelled) and recipe.with_still_points),
            radar_to_grid=self._radar_to_grid,
            health=points.health,
        )

    def tensors(
        self, read: Callable[[int], RadarFrame], numbers: Iterable[int], *, with_points: bool = False
    ) -> Iterator[RadarTensor]:
        """Stored frames, as fast as they can be made. A dense one is work enough to share among the cores."""
        if isinstance(self.info, PointInfo):  # too little work to hand to another thread
            return (self(read(number)).tensor for number in numbers)
        if isinstance(self.grid.recipe, SparseRecipe):
            return ahead(lambda number: self(read(number)).tensor, numbers)
        products = map(self, map(read, numbers))
        if with_points:
            return (replace(made.tensor, points=made.points.strongest()) for made in products)
        return (made.tensor for made in products)

    def points(self, read: Callable[[int], RadarFrame], numbers: Iterable[int]) -> Iterator[RadarPoints]:
        """The same for their points."""
        return ahead(lambda number: self(read(number)).points, numbers)

    def warm_up(self) -> "Products":
        """Plan and compile now, on a made-up echo, so that the first live frame is as quick as the rest."""
        frame: RadarFrame
        if isinstance(self.info, PointInfo):
            frame = PointFrame(Header(0), 0, RadarPoints.of(np.array([[2, 0, 0, 1, 20]])))
        else:
            shape = self.info.radar.frame_shape
            phase = np.pi / 2 * np.arange(shape[-1])
            tone = np.rint(100 * np.stack([np.cos(phase), np.sin(phase)], axis=-1)).astype(np.int16)
            frame = AdcFrame(Header(0), 0, np.broadcast_to(tone, (*shape, 2)))
            compile_repairs()
        products = self(frame)
        _ = products.tensor, products.points
        return products


class Products:
    """What can be made from one frame. ADC is checked and repaired at once, and the rest is made when asked for.

    A frame that cannot be trusted still gives its points and its tensor. `health` says so.
    """

    def __init__(self, processor: Processor, frame: RadarFrame) -> None:
        self._processor = processor
        self._frame = frame
        self._data: Screened | RadarPoints = (
            frame.points if isinstance(frame, PointFrame) else processor.screener(frame.samples)
        )
        # Not a cached_property: before Python 3.12, all instances of a class wait for one lock in that.
        self._points: RadarPoints | None = None

    @property
    def health(self) -> DataHealth:
        return self._data.health if isinstance(self._data, Screened) else HEALTHY

    @property
    def points(self) -> RadarPoints:
        if isinstance(self._data, RadarPoints):
            return self._data
        if self._points is None:
            self._points = replace(self._processor.point_finder(self._data.samples), health=self.health)
        return self._points

    @property
    def tensor(self) -> RadarTensor:
        grid, frame = self._processor.grid, self._frame
        if isinstance(grid.recipe, SparseRecipe):
            return self._processor.sparse_tensor(frame, self.points, grid.recipe)
        if isinstance(self._data, RadarPoints):
            raise InputError("this radar gives ADC, and was handed a frame of points")
        dense = self._processor.dense
        values = dense(self._data.samples)
        if (divisor := self._data.divisor) > 1:  # a point's strength is a ratio, and needs no such care
            values = values.clip(max=FLOAT16_MAX / divisor) * divisor
        return DenseTensor(
            frame.header, frame.number, grid, dense.velocities_mps, values, dense.scale, health=self.health
        )


def _within_bounds(points: RadarPoints) -> RadarPoints:
    """A radar's own points, without those that float16 could not hold."""
    table = points.table
    table[:, 4] = table[:, 4].clip(*SNR_RANGE_DB)
    return RadarPoints.of(table[(np.abs(table) <= FARTHEST_M).all(axis=1)])
