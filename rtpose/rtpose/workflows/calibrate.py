"""`calibrate` from start to end. Each step turns recordings and a rig into a better rig, a report and a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rtpose.workflows.join import rig_streams
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import atomic_output, check_file_output
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.radar import PointInfo
from rtpose_core.rig.rig import Rig, load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_core.rig.transforms import LIDAR, OPTICAL_AXES, Mount
from rtpose_dataset.calibration import checkerboard, clock, radar_lidar, reflector
from rtpose_dataset.calibration.movers import radar_movers
from rtpose_dataset.calibration.pose_fit import FIXED_PRIOR, PoseFit, described_change, described_errors
from rtpose_dataset.calibration.timing import capture_clock, described_fit, fit_sensor
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.radar_options import rig_at
from rtpose_driver.sources.source import Source
from rtpose_processing.channel_calibration import fit_channels
from rtpose_processing.spectra.aperture import VirtualArray
from rtpose_viz.reports import calibration_plots
from rtpose_viz.reports.saving import save_figure

CHANNEL_FRAMES = 10


class Outcome(NamedTuple):
    """The result of one step: the new rig, the lines to print, and a picture to judge it by."""

    rig: Rig
    lines: list[str]
    figure: Figure


def picture_path(out: Path) -> Path:
    return out.with_suffix(".png")


def check_outputs(out: Path, *, force: bool, inputs: Sequence[str | Path | None]) -> None:
    """Refuse, before any work is done, a rig file or a picture that may not be written."""
    check_file_output(out, force=force, inputs=inputs, suffixes=(".yaml", ".yml"))
    check_file_output(picture_path(out), force=force, inputs=inputs)


def write_outcome(outcome: Outcome, original: str, out: Path) -> None:
    """`original` names the rig that the step began with. The new file keeps its comments."""
    with atomic_output(out) as rig_file:
        rig_file.write_text(rig_text(original, outcome.rig), encoding="utf-8")
        save_figure(outcome.figure, picture_path(out))
    print(*outcome.lines, sep="\n")
    note(f"Wrote {out}. Judge it by {picture_path(out)}.")


def mounted_rig(name: str, spec: SourceSpec, source: Source | None = None) -> Rig:
    """The rig where --height and --tilt put it. A radar of points may also have its mount from its profile."""
    rig = load_rig(name)
    if source is not None and isinstance(source.info, PointInfo):
        return rig_at(rig, source.info.radar.mount)
    return spec.radar_options().adjusted_rig(rig)


def _measures_elevation(source: Source) -> bool:
    if isinstance(source.info, PointInfo):
        return source.info.radar.measures_elevation
    return len(VirtualArray.of(source.info.radar).row_elevation) > 1


def _with_sensor_changed(rig: Rig, name: str, **fields: object) -> Rig:
    sensor = rig.sensors()[name].model_copy(update=fields)
    if name == LIDAR:
        return rig.model_copy(update={LIDAR: sensor})
    return rig.model_copy(update={"cameras": rig.cameras.model_copy(update={name: sensor})})


def _pose_lines(name: str, fit: PoseFit) -> list[str]:
    free_axes = np.flatnonzero(fit.errors > 10 * FIXED_PRIOR).tolist()
    return [f"{name} moved by {described_change(fit.change)}", f"  to within {described_errors(fit.errors, free_axes)}"]


def _required_stream(streams: dict[str, Stream], name: str, bag: str | Path) -> Stream:
    if name not in streams:
        raise InputError(f"{bag} has no {name} sensor; if it has, give its topic in --rig")
    return streams[name]


def channels(source: Source, rig: Rig, distance_m: float | None) -> Outcome:
    """Calibrate the radar's channels on a reflector, and its ranges too if the reflector's distance is given."""
    radar = source.adc_info.radar
    numbers = source.complete_numbers
    frames = (source.adc(numbers[index]).samples for index in evenly_spaced(len(numbers), CHANNEL_FRAMES))
    fit = fit_channels(frames, radar, distance_m)

    reflector_line = f"Reflector at {fit.range_m:.3f} m"
    if distance_m:
        reflector_line += f", which now reads as {distance_m:.3f} m"
    lines = [
        reflector_line,
        f"Residual: a phase spread of {fit.after_deg.std():.2f}° over {len(fit.after_deg)} channels, "
        f"from {fit.before_deg.std():.0f}°",
    ]
    unused_tx = [str(tx) for tx in range(1, len(radar.antennas.tx) + 1) if tx not in radar.chirp.tx_order]
    if unused_tx:
        lines.append(f"This chirp does not use TX {', '.join(unused_tx)}; calibrate again before one does")
    update = {"radar": radar.model_copy(update={"mount": rig.radar.mount}), "calibration": fit.calibration}
    return Outcome(rig.model_copy(update=update), lines, calibration_plots.channels_figure(fit))


def lidar(sources: Sequence[Source], rig: Rig, *, with_reflector: bool) -> Outcome:
    """Place the LiDAR against the radar. The cameras move with it, so it does not matter which is calibrated first."""
    streams = [_required_stream(rig_streams(Path(source.name), rig), LIDAR, source.name) for source in sources]
    recordings = list(zip(sources, streams, strict=True))
    radar_pose = rig.radar.mount.matrix
    old_pose = rig.sensors()[LIDAR].pose
    level_pose = radar_lidar.levelled(streams[0], old_pose)
    rough_pose = old_pose if level_pose is None else level_pose
    if with_reflector:
        pairs = reflector.reflector_correspondences(recordings, radar_pose, rough_pose)
    else:
        pairs = radar_lidar.walker_correspondences(recordings, radar_pose, rough_pose)
    use_elevation = with_reflector and all(map(_measures_elevation, sources))
    result = radar_lidar.fit_lidar(pairs, radar_pose, old_pose, level_pose, use_elevation=use_elevation)

    correction = result.fit.pose @ np.linalg.inv(old_pose)
    for name, sensor in rig.sensors().items():
        rig = _with_sensor_changed(rig, name, mount=Mount.of(correction @ sensor.mount.matrix))
    return Outcome(rig, _lidar_lines(result), calibration_plots.lidar_figure(result))


def _lidar_lines(result: radar_lidar.LidarFit) -> list[str]:
    range_cm, across_cm, up_cm = 100 * np.sqrt((result.residuals_m**2).mean(axis=0))
    residual = f"Residual over {len(result.radar)} places: {range_cm:.1f} cm in range, {across_cm:.1f} cm across"
    if result.elevation_errors is None:
        elevation = "The radar's own height and tilt are not measured: they stay as the rig file has them"
    else:
        residual += f", {up_cm:.1f} cm in height"
        errors = described_errors(result.elevation_errors, radar_lidar.VERTICAL_AXES)
        elevation = f"The radar's elevation alone allows {errors}"
    vertical = f"Its height, roll and pitch come from {result.vertical_from}"
    return [residual, *_pose_lines("The LiDAR", result.fit), vertical, elevation]


def cameras(
    bags: Sequence[Path], rig: Rig, board: checkerboard.Checkerboard, side: str | None, given_lens: Lens | None
) -> Outcome:
    """Place one camera, or each that the first bag has, against the LiDAR."""
    streams_by_bag = [rig_streams(bag, rig) for bag in bags]
    sides = [side] if side else [name for name in streams_by_bag[0] if name != LIDAR]
    if not sides:
        sides = ["left"]  # so that the bag is refused for lacking it
    if given_lens and len(sides) > 1:
        raise InputError("--lens suits one camera; say which with --side")

    fits = {}
    lines = []
    for name in sides:
        recordings = [
            (_required_stream(streams, name, bag), _required_stream(streams, LIDAR, bag))
            for bag, streams in zip(bags, streams_by_bag, strict=True)
        ]
        camera = rig.cameras.by_side()[name]
        recorded_lens = streams_by_bag[0][name].lens
        lens = given_lens or recorded_lens or camera
        difference = given_lens.difference(recorded_lens) if given_lens and recorded_lens else None
        if difference:
            lines.append(f"--lens differs from the bag's camera_info: {difference}. Pass the new rig to `annotate`")

        result = checkerboard.fit_camera(recordings, board, lens, rig.sensors()[LIDAR].pose, camera.pose)
        lens_fields = {field: getattr(lens, field) for field in Lens.model_fields}
        rig = _with_sensor_changed(rig, name, mount=Mount.of(result.fit.pose @ OPTICAL_AXES.T), **lens_fields)
        fits[name] = result
        lines += _camera_lines(name, result)
    return Outcome(rig, lines, calibration_plots.cameras_figure(fits))


def _camera_lines(side: str, result: checkerboard.CameraFit) -> list[str]:
    gap_mm = 1e3 * np.sqrt((result.residuals_m**2).mean())
    poses = len(result.residuals_m)
    residual = f"Residual over {poses} poses: {gap_mm:.1f} mm between planes, {result.reprojection_px:.2f} px"
    return [residual, *_pose_lines(f"The {side} camera", result.fit)]


def clocks(source: Source, rig: Rig, other_bag: Path | None) -> Outcome:
    """Measure each sensor's offset from the radar's clock.

    If the sensors are in `other_bag`, the first ties that bag's clock to the radar's, and the offsets count from it.
    """
    streams = rig_streams(other_bag or Path(source.name), rig)
    radar = radar_movers(source, rig.radar.mount.matrix)
    fits: dict[str, clock.TimeFit] = {}
    lines = []
    for name, stream in streams.items():
        try:
            fits[name] = fit_sensor(radar, stream, rig)
            lines.append(described_fit(stream.topic, fits[name]))
        except InputError as error:
            if not fits:  # only the first sensor must succeed
                raise
            lines.append(f"{stream.topic} keeps its offset: {error}")

    first_fit = next(iter(fits.values()))
    reference_s = first_fit.offset_s if other_bag else 0
    for name, fit in fits.items():
        offset_s = rig.sensors()[name].offset_s + fit.offset_s - reference_s
        rig = _with_sensor_changed(rig, name, offset_s=round(offset_s, 4))
    if other_bag:
        rig = rig.model_copy(update={"clock": capture_clock(source, first_fit)})
    return Outcome(rig, lines, calibration_plots.clocks_figure(fits))
