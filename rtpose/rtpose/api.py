"""The calls that programs may rely on. Each imports what it needs, so that `import rtpose` is instant."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from os import PathLike
from typing import TYPE_CHECKING

from rtpose_core.errors import InputError

if TYPE_CHECKING:
    from rtpose_core.frames.frames import Estimate, RadarPoints, RadarTensor
    from rtpose_driver.sources.source import Source
    from rtpose_inference.runtime.pipeline import Pipeline

Location = str | PathLike[str]


def open_source(
    location: Location,
    *,
    rig: Location | None = None,
    calibration: Location | None = None,
    profile: Location | None = None,
    height: float | None = None,
    tilt: float | None = None,
    points_topic: str | None = None,
    **scene: object,
) -> Source:
    """Opens anything that commands take as SOURCE. `height` is in metres, and `tilt` in degrees downward.

    `scene` is for "sim": seconds, people, actions, motions, things, distance_m, stature_m, drive and seed.
    """
    from rtpose_driver.sources.opening import SourceSpec, opened

    spec = SourceSpec.of(
        location, rig, calibration, profile=profile, height_m=height, tilt_deg=tilt, points_topic=points_topic, **scene
    )
    return opened(spec)


def tensors(
    source: Source, grid: Location | None = None, *, frames: Iterable[int] | None = None, device: str = "auto"
) -> Iterator[RadarTensor]:
    """A 4D tensor for each complete frame, or for those named.

    `grid` is a built-in grid's name, or a file. The default is crop for ADC, and room for a radar's own points.
    A frame that cannot be trusted gives a tensor too, and its `health` says why.
    """
    from rtpose_core.frames.data_health import HealthLog
    from rtpose_core.frames.grid import Levelled, load_grid
    from rtpose_core.rig.radar import PointInfo, check_height_known
    from rtpose_processing.processor import Processor

    if grid is None:
        grid = "room" if isinstance(source.info, PointInfo) else "crop"
    voxels = load_grid(str(grid))
    if isinstance(voxels.recipe, Levelled):
        check_height_known(source.info.radar, source.name)
    processor = Processor(source.info, voxels, device)
    return HealthLog(source.name).reported(processor.tensors(source.read, _frame_numbers(source, frames)))


def points(source: Source, *, frames: Iterable[int] | None = None) -> Iterator[RadarPoints]:
    """The points of each complete frame, or of those named: the radar's own, or those that CFAR finds in its ADC."""
    from rtpose_core.frames.frames import PointFrame
    from rtpose_core.rig.radar import PointInfo

    numbers = _frame_numbers(source, frames)
    if isinstance(source.info, PointInfo):
        return (frame.points for frame in map(source.read, numbers) if isinstance(frame, PointFrame))

    from rtpose_core.frames.data_health import HealthLog
    from rtpose_core.frames.grid import REALTIME
    from rtpose_processing.processor import Processor

    return HealthLog(source.name).reported(Processor(source.info, REALTIME).points(source.read, numbers))


def poses(
    source: Source,
    model: Location | None = None,
    *,
    device: str = "auto",
    threshold: float | None = None,
    target_frame: str | None = None,
    odometry_topic: str | None = None,
) -> Iterator[Estimate]:
    """The tracked people of each complete frame. `threshold` replaces the model's least score for a person.

    The model is general, unless another is named. A frame that cannot be trusted gives no estimate.
    People are in the radar's frame, unless `target_frame` names one of the rig, or of a bag's TF.
    `odometry_topic` names the bag's nav_msgs/Odometry, which helps general while the radar moves.
    """
    from rtpose_driver.sources.radar_twists import radar_twists
    from rtpose_driver.sources.target_frame import TargetFrame

    target = TargetFrame(source, target_frame) if target_frame else None
    pipeline = _pipeline(source, model, device, threshold, with_odometry=bool(odometry_topic))
    twists = radar_twists(source, odometry_topic) if odometry_topic else {}
    estimates = pipeline.estimates(source, twists)
    return target.all_placed(estimates) if target else estimates


def tracker(
    source: Source, model: Location | None = None, *, device: str = "auto", threshold: float | None = None
) -> Pipeline:
    """The same as `poses` for frames of that source's radar that the caller supplies, one at a time and in order.

    Call it with a frame, and if you like with `odometry=((vx, vy, vz), (wx, wy, wz))`: the twist of base_link at that
    frame's stamp, along its own axes, in m/s and rad/s.
    A frame that is incomplete or cannot be trusted raises `WithheldError`, and leaves the tracks as they were.
    """
    return _pipeline(source, model, device, threshold)


def _pipeline(
    source: Source, model: Location | None, device: str, threshold: float | None, *, with_odometry: bool = False
) -> Pipeline:
    from rtpose_core.progress import note
    from rtpose_inference.models.card import DEFAULT_MODEL, check_threshold, read_any_card
    from rtpose_inference.models.odometry_use import check_uses_odometry

    check_threshold(threshold)
    name = str(model or DEFAULT_MODEL)
    card = read_any_card(name)
    if with_odometry:
        check_uses_odometry(card, name)
    card.check_radar(source.info.radar, source.name)
    for caveat in card.caveats(source.info):
        note(caveat)

    from rtpose_inference.runtime.pipeline import Pipeline  # torch takes seconds to import, so refusals come first

    return Pipeline(source.info, name, device, threshold)


def _frame_numbers(source: Source, frames: Iterable[int] | None) -> list[int]:
    """The frames that the caller named, once they are checked, or else all complete frames."""
    numbers = source.complete_numbers if frames is None else list(frames)
    for number in numbers:
        if number in source.incomplete:
            raise InputError(f"frame {number} of {source.name} is incomplete")
        if number not in range(len(source)):
            raise InputError(f"frame {number} of {source.name} is not among 0 to {len(source) - 1}")
    return numbers
