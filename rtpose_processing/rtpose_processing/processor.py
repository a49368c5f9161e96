"""From a radar frame to its points and its tensor. Nodes, commands and training all use this one `Processor`.

ADC ── check and repair ─┬─ CFAR ── points ── sparse tensor
                         └─ beamforming ── dense tensor
a radar's own points ── sparse tensor
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rtpose_core.compute.devices import CPU, check_device, device_name
from rtpose_core.compute.parallel import map_ahead, map_in_batches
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
from rtpose_core.frames.grid import Cloud, Grid, Levelled, SparseRecipe, Upstream
from rtpose_core.rig.radar import AnyInfo, AnyRadar, PointInfo, PointRadar, RadarInfo, check_height_known
from rtpose_core.rig.transforms import transformed
from rtpose_processing.dense.beamformer import FLOAT16_MAX
from rtpose_processing.dense.on_cpu import CpuBeamformer
from rtpose_processing.health.screening import Screened, Screener, compile_repairs
from rtpose_processing.points.cfar import PointFinder
from rtpose_processing.points.thinning import thinned

if TYPE_CHECKING:
    from rtpose_processing.dense.on_gpu import GpuBeamformer

SNR_RANGE_DB = (1.0, 100.0)
"""A radar's own strengths are clipped to this, since a point of no strength would vanish from the tensor."""
LARGEST_VALUE = 1000.0
"""A radar's own point is dropped if a coordinate or its velocity is larger. float16 could not hold such points."""


def check_grid_suits(grid: Grid, radar: AnyRadar, source: object) -> None:
    """Refuse a grid that cannot be filled from this radar. `source` names the radar in the error."""
    if isinstance(radar, PointRadar) and not isinstance(grid.recipe, SparseRecipe):
        raise InputError(
            f"{source} has a radar's own points, and a {grid.recipe.kind} grid is beamformed from ADC; "
            "use the grid room or realtime, or a model on one of them"
        )
    if isinstance(grid.recipe, Levelled):
        check_height_known(radar, source)


class Processor:
    """Processes the frames of one radar for one grid. Call it with a frame, and ask the result for what you need.

    It keeps nothing from one frame to the next. Threads may share it, except for dense tensors, which use one buffer.
    """

    def __init__(self, info: AnyInfo, grid: Grid, device: str = CPU, *, stay_on_device: bool = False) -> None:
        """`device` makes dense tensors. CFAR points, and so sparse tensors, are quick enough on the CPU.

        With `stay_on_device`, values made on a GPU stay there for a network, until the next frame overwrites them.
        """
        check_grid_suits(grid, info.radar, "this source")
        self.info = info
        self.grid = grid
        check_device(device)
        self._device = device
        self._stay_on_device = stay_on_device
        self._radar_to_grid = grid.from_radar(info.radar.mount)

    @property
    def _adc_info(self) -> RadarInfo:
        if isinstance(self.info, PointInfo):
            raise InputError("this radar gives points, and was handed an ADC frame")
        return self.info

    @cached_property
    def beamformer(self) -> "CpuBeamformer | GpuBeamformer":
        on_cpu = CpuBeamformer(self._adc_info, self.grid)
        device = device_name(self._device)
        if device == CPU:
            return on_cpu
        from rtpose_processing.dense.on_gpu import GpuBeamformer  # it imports torch, which takes seconds

        return GpuBeamformer(on_cpu, device, stay_on_device=self._stay_on_device)

    @cached_property
    def point_finder(self) -> PointFinder:
        return PointFinder(self._adc_info, self.grid.cfar)

    @cached_property
    def screener(self) -> Screener:
        return Screener(self._adc_info, averages_overlaps=not isinstance(self.grid.recipe, Upstream))

    def __call__(self, frame: RadarFrame) -> "ProcessedFrame":
        return ProcessedFrame(self, frame)

    def sparse_tensor(self, frame: RadarFrame, points: RadarPoints, recipe: SparseRecipe) -> SparseTensor:
        """The tensor of a frame's points. `recipe` is the grid's own, once it is known to be a sparse one."""
        if isinstance(frame, PointFrame):
            points = _within_bounds(points)
        if isinstance(recipe, Levelled):
            points = replace(points, xyz_m=transformed(self._radar_to_grid, points.xyz_m))
        if isinstance(recipe, Cloud):
            cloud = thinned(points.cloud)
            return SparseTensor.of_cloud(
                frame.header, frame.number, self.grid, cloud, self._radar_to_grid, points.health
            )
        return SparseTensor(
            header=frame.header,
            number=frame.number,
            grid=self.grid,
            velocities_mps=np.array(recipe.velocities_mps),
            entries=points.entries(self.grid, recipe),
            points=points.strongest(with_still=isinstance(recipe, Levelled) and recipe.with_still_points),
            radar_to_grid=self._radar_to_grid,
            health=points.health,
        )

    def tensors(
        self, read: Callable[[int], RadarFrame], numbers: Iterable[int], *, with_points: bool = False
    ) -> Iterator[RadarTensor]:
        """The tensors of stored frames, in order and as fast as they can be made. `read` gives a frame by its number.

        With `with_points`, dense tensors get their strongest points too. Sparse ones always have theirs.
        """
        if isinstance(self.info, PointInfo):  # too little work to hand to another thread
            return (self(read(number)).tensor for number in numbers)
        if isinstance(self.grid.recipe, Cloud):  # the model that reads clouds spends its time in Python
            return map_in_batches(lambda number: self(read(number)).tensor, numbers)
        if isinstance(self.grid.recipe, SparseRecipe):
            return map_ahead(lambda number: self(read(number)).tensor, numbers)
        # One dense tensor keeps all cores busy by itself.
        frames = (self(read(number)) for number in numbers)
        if with_points:
            return (replace(frame.tensor, points=frame.points.strongest()) for frame in frames)
        return (frame.tensor for frame in frames)

    def points(self, read: Callable[[int], RadarFrame], numbers: Iterable[int]) -> Iterator[RadarPoints]:
        """Like `tensors`, for the points of stored frames."""
        return map_ahead(lambda number: self(read(number)).points, numbers)

    def warm_up(self) -> "ProcessedFrame":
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
        processed = self(frame)
        _ = processed.tensor  # reading these two does the work
        _ = processed.points
        return processed


class ProcessedFrame:
    """What can be made from one frame. ADC is checked and repaired at once, and the rest is made when asked for.

    A frame that cannot be trusted still gives its points and its tensor. `health` says so.
    """

    def __init__(self, processor: Processor, frame: RadarFrame) -> None:
        self._processor = processor
        self._frame = frame
        self._data: Screened | RadarPoints
        if isinstance(frame, PointFrame):
            self._data = frame.points
        else:
            self._data = processor.screener(frame.samples)
        # `points` is not a cached_property, because before Python 3.12 all instances would share one lock for it.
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
        """It is made anew each time that it is read."""
        grid = self._processor.grid
        frame = self._frame
        if isinstance(grid.recipe, SparseRecipe):
            return self._processor.sparse_tensor(frame, self.points, grid.recipe)
        if isinstance(self._data, RadarPoints):
            raise InputError("this radar gives ADC, and was handed a frame of points")
        beamformer = self._processor.beamformer
        values = beamformer(self._data.samples)
        # A repair may have scaled the samples down. Points need no such correction, since their strength is a ratio.
        divisor = self._data.divisor
        if divisor > 1:
            values = values.clip(max=FLOAT16_MAX / divisor) * divisor
        return DenseTensor(
            frame.header, frame.number, grid, beamformer.velocities_mps, values, beamformer.scale, health=self.health
        )


def _within_bounds(points: RadarPoints) -> RadarPoints:
    """A radar's own points, with their strengths clipped, and without those that are too large or not finite."""
    cloud = replace(points, snr_db=points.snr_db.clip(*SNR_RANGE_DB)).cloud
    is_usable = (np.abs(cloud) <= LARGEST_VALUE).all(axis=1)
    return RadarPoints.of_cloud(cloud[is_usable])
