"""`calibrate` from start to end: recordings and a rig in; a better rig, a picture and some lines to read out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rtpose.workflows.join import rig_streams
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import check_file_output, whole
from rtpose_core.frames.sampling import spread
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.radar import PointInfo
from rtpose_core.rig.rig import Rig, Sensor, load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_core.rig.transforms import LIDAR, OPTICAL_AXES, Mount
from rtpose_dataset.calibration import checkerboard, clock, radar_lidar, reflector
from rtpose_dataset.calibration.movers import radar_movers
from rtpose_dataset.calibration.pose_fit import PoseFit, described
from rtpose_dataset.calibration.timing import capture_clock, described_fit, fit_sensor
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.radar_options import rig_at
from rtpose_driver.sources.source import Source
from rtpose_processing.channel_calibration import fit_channels
from rtpose_processing.spectra.aperture import VirtualArray
from rtpose_viz.reports import calibration_plots

CHANNEL_FRAMES = 10
WALK_ADVICE = f"{clock.ADVICE}, near and far and all across the view"


class Outcome(NamedTuple):
    rig: Rig
    lines: list[str]
    figure: Figure


def picture_path(out: Path) -> Path:
    return out.with_suffix(".png")


def check_outputs(out: Path, *, force: bool, inputs: Sequence[str | Path | None]) -> None:
    check_file_output(out, force=force, inputs=inputs, suffixes=(".yaml", ".yml"))
    check_file_output(picture_path(out), force=force, inputs=inputs)


def write_outcome(outcome: Outcome, original: str, out: Path) -> None:
    with whole(out) as rig_file, whole(picture_path(out)) as picture:
        rig_file.write_text(rig_text(original, outcome.rig), encoding="utf-8")
        outcome.figure.savefig(picture, dpi=100)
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


def _changed(rig: Rig, sensor: str, **fields: Any) -> Rig:
    new = rig.sensors()[sensor].model_copy(update=fields)
    return rig.model_copy(
        update={LIDAR: new} if sensor == LIDAR else {"cameras": rig.cameras.model_copy(update={sensor: new})}
    )


def _pose_lines(name: str, fit: PoseFit) -> list[str]:
    return [
        f"{name} moved by {described(fit.change)}",
        f"  to within {described(fit.errors, np.flatnonzero(fit.errors > 1e-6), '±')}",
    ]


def _needed(rig: Rig, streams: dict[str, Stream], sensor: str, bag: object) -> tuple[Sensor, Stream]:
    if sensor not in streams:
        raise InputError(f"{bag} has no {sensor} sensor; if it has, give its topic in --rig")
    return rig.sensors()[sensor], streams[sensor]


def channels(source: Source, rig: Rig, distance_m: float | None) -> Outcome:
    radar, numbers = source.adc_info.radar, source.complete_numbers
    frames = (source.adc(numbers[index]).samples for index in spread(len(numbers), CHANNEL_FRAMES))
    fit = fit_channels(frames, radar, distance_m)
    lines = [
        f"Reflector at {fit.range_m:.3f} m" + (f", which now reads as {distance_m:.3f} m" if distance_m else ""),
        f"Residual: a phase spread of {fit.after_deg.std():.2f}° over {len(fit.after_deg)} channels, "
        f"from {fit.before_deg.std():.0f}°",
    ]
    if unused := sorted(set(range(1, len(radar.antennas.tx) + 1)) - set(radar.chirp.tx_order)):
        lines.append(f"This chirp does not use TX {', '.join(map(str, unused))}; calibrate again before one does")
    update = {"radar": radar.model_copy(update={"mount": rig.radar.mount}), "calibration": fit.calibration}
    return Outcome(rig.model_copy(update=update), lines, calibration_plots.channels_figure(fit))


def lidar(sources: Sequence[Source], rig: Rig, *, with_reflector: bool) -> Outcome:
    """The cameras move with the LiDAR, so that it does not matter which was calibrated first."""
    found = [_needed(rig, rig_streams(Path(source.name), rig), LIDAR, source.name) for source in sources]
    old, recordings = found[0][0].pose, [(source, stream) for source, (_, stream) in zip(sources, found, strict=True)]
    level = radar_lidar.levelled(recordings[0][1], old)
    find = reflector.reflector_pairs if with_reflector else radar_lidar.walker_pairs
    pairs = find(recordings, rig.radar.mount.matrix, old if level is None else level)
    advice = reflector.ADVICE if with_reflector else WALK_ADVICE
    has_heights = with_reflector and all(map(_measures_elevation, sources))
    bias_m = radar_lidar.REFLECTOR_BIAS_M if with_reflector else radar_lidar.BODY_BIAS_M
    result = radar_lidar.fit_lidar(pairs, rig.radar.mount, old, level, bias_m, has_heights=has_heights, advice=advice)

    range_cm, across_cm, up_cm = 100 * np.sqrt((result.residuals_m**2).mean(axis=0))
    lines = [f"Residual over {len(pairs.radar)} places: {range_cm:.1f} cm in range, {across_cm:.1f} cm across"]
    lines += [*_pose_lines("The LiDAR", result.fit), f"Its height, roll and pitch come from {result.vertical_from}"]
    if result.vertical_errors is None:
        lines.append("The radar's own height and tilt are not measured: they stay as the rig file has them")
    else:
        lines[0] += f", {up_cm:.1f} cm in height"
        errors = np.insert(result.vertical_errors, [0, 0, 3], 0)
        lines.append(f"The radar's elevation alone allows {described(errors, np.array(radar_lidar.VERTICAL), '±')}")
    shift = result.fit.pose @ np.linalg.inv(old)
    for name, sensor in rig.sensors().items():
        rig = _changed(rig, name, mount=Mount.of(shift @ sensor.mount.matrix))
    return Outcome(rig, lines, calibration_plots.lidar_figure(result))


def cameras(
    bags: Sequence[Path], rig: Rig, board: checkerboard.Checkerboard, side: str | None, lens: Lens | None
) -> Outcome:
    recordings, fits, lines = [rig_streams(bag, rig) for bag in bags], {}, []
    sides = [side] if side else [name for name in recordings[0] if name != LIDAR] or ["left"]
    if lens and len(sides) > 1:
        raise InputError("--lens suits one camera; say which with --side")
    for name in sides:
        streams = [
            (_needed(rig, found, name, bag)[1], _needed(rig, found, LIDAR, bag)[1])
            for bag, found in zip(bags, recordings, strict=True)
        ]
        camera = rig.cameras.by_side()[name]
        recorded = streams[0][0].lens
        own = lens or recorded or camera
        if lens and recorded and (difference := lens.difference(recorded)):
            lines.append(f"--lens differs from the bag's camera_info: {difference}. Pass the new rig to `annotate`")
        fits[name] = fit = checkerboard.fit_camera(streams, board, own, rig.sensors()[LIDAR].pose, camera.pose)
        optics = {field: getattr(own, field) for field in Lens.model_fields}
        rig = _changed(rig, name, mount=Mount.of(fit.fit.pose @ OPTICAL_AXES.T), **optics)
        gap_mm = 1e3 * np.sqrt((fit.residuals_m**2).mean())
        lines.append(
            f"Residual over {len(fit.residuals_m)} poses: {gap_mm:.1f} mm between planes, {fit.reprojection_px:.2f} px"
        )
        lines += _pose_lines(f"The {name} camera", fit.fit)
    return Outcome(rig, lines, calibration_plots.cameras_figure(fits))


def clocks(source: Source, rig: Rig, other: Path | None) -> Outcome:
    """Each sensor's offset: from the radar in one bag; in another bag, from the sensor that ties that to the radar."""
    streams = rig_streams(other or Path(source.name), rig)
    radar, fits, lines = radar_movers(source, rig.radar.mount.matrix), dict[str, clock.TimeFit](), []
    for name, stream in streams.items():
        try:
            fits[name] = fit_sensor(radar, stream, rig)
            lines.append(described_fit(stream.topic, fits[name]))
        except InputError as error:
            if not fits:
                raise
            lines.append(f"{stream.topic} keeps its offset: {error}")
    first = next(iter(fits.values()))
    for name, fit in fits.items():
        offset_s = rig.sensors()[name].offset_s + fit.offset_s - (first.offset_s if other else 0)
        rig = _changed(rig, name, offset_s=round(offset_s, 4))
    if other:
        rig = rig.model_copy(update={"clock": capture_clock(source, first)})
    return Outcome(rig, lines, calibration_plots.clocks_figure(fits))
