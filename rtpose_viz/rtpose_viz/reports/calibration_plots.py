"""A picture to judge each calibration by."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rtpose_core.rig.transforms import LIDAR
from rtpose_dataset.calibration.checkerboard import CameraFit
from rtpose_dataset.calibration.clock import TimeFit
from rtpose_dataset.calibration.radar_lidar import LidarFit
from rtpose_processing.channel_calibration import ChannelFit
from rtpose_viz.reports.style import BLUE, FAINT_INK, GREEN, VERMILION, in_style, titled_figure

BEFORE = VERMILION
AFTER = GREEN
RADAR = BLUE
PICTURE_MARGIN_PX = 30
SHOWN_TRACK_S = 30
TIMING_BINS = 12


def _two_columns(title: str, rows: int) -> tuple[Figure, list[list[Axes]]]:
    figure = titled_figure(title, [], height_in=2.7 * rows)
    return figure, figure.subplots(rows, 2, squeeze=False).tolist()


@in_style
def channels_figure(fit: ChannelFit) -> Figure:
    """The range profile, and each channel's phase before and after."""
    figure, rows = _two_columns("Calibration of the radar's channels", 1)
    profile, phases = rows[0]
    profile.plot(fit.ranges_m, fit.profile_db - fit.profile_db.max(), linewidth=0.9)
    profile.axvline(fit.range_m, color=AFTER, linestyle=":")
    profile.set(
        title="The dotted line must be your reflector", xlabel="range, m", ylabel="power relative to the peak, dB"
    )
    phases.plot(fit.before_deg, ".", color=BEFORE, label="before")
    phases.plot(fit.after_deg, ".", color=AFTER, label="after, on other chirps")
    phases.set(title="Phase at the reflector", xlabel="channel", ylabel="phase, degrees")
    phases.set(ylim=(-190, 235), yticks=range(-180, 181, 90))
    phases.legend(loc="upper center", ncols=2)
    return figure


@in_style
def lidar_figure(fit: LidarFit) -> Figure:
    """The places that both sensors saw, from above, and the residuals by bearing."""
    figure, rows = _two_columns("Calibration of the LiDAR to the radar", 1)
    plan, errors = rows[0]
    for points, style, colour, label in (
        (fit.radar, "o", RADAR, "radar"),
        (fit.before, "x", BEFORE, "LiDAR before"),
        (fit.after, "+", AFTER, "LiDAR after"),
    ):
        plan.plot(points[:, 1], points[:, 0], style, color=colour, label=label, fillstyle="none")
    plan.set(
        title="From above: green must lie in blue",
        xlabel="left, m",
        ylabel="forward, m",
        aspect="equal",
        adjustable="datalim",
    )
    plan.invert_xaxis()
    plan.legend()
    labels = ["range", "across"]
    if fit.elevation_errors is not None:
        labels.append("height")
    bearings_deg = np.degrees(np.arctan2(fit.radar[:, 1], fit.radar[:, 0]))
    for column, label in enumerate(labels):
        errors.plot(bearings_deg, 100 * fit.residuals_m[:, column], ".", label=label)
    errors.set(title="What is left must show no trend", xlabel="bearing, degrees", ylabel="residual, cm")
    errors.invert_xaxis()
    errors.legend()
    return figure


@in_style
def cameras_figure(fits: Mapping[str, CameraFit]) -> Figure:
    """For each camera, the LiDAR's points on a picture of the board, and the residual of each pose."""
    figure, rows = _two_columns("Calibration of the cameras to the LiDAR", len(fits))
    for (view, errors), (side, fit) in zip(rows, fits.items(), strict=True):
        view.imshow(fit.picture[..., ::-1])
        view.plot(*fit.before_px.T, ".", color=BEFORE, markersize=1, label="LiDAR before")
        view.plot(*fit.after_px.T, ".", color=AFTER, markersize=1, label="LiDAR after")
        shown = np.vstack([fit.before_px, fit.after_px])
        left, top = np.nanmin(shown, axis=0) - PICTURE_MARGIN_PX
        right, bottom = np.nanmax(shown, axis=0) + PICTURE_MARGIN_PX
        view.set(title=f"The {side} camera: green must lie on the board", xlim=(left, right), ylim=(bottom, top))
        view.set(xlabel="column, px", ylabel="row, px")
        view.grid(visible=False)
        view.legend(markerscale=8, loc="upper right")
        errors.bar(range(len(fit.residuals_m)), 1e3 * fit.residuals_m)
        errors.locator_params(axis="x", integer=True)
        errors.grid(axis="x", visible=False)
        errors.set(title="Gap between the two sensors' planes", xlabel="pose of the board", ylabel="gap, mm")
    return figure


@in_style
def clocks_figure(fits: Mapping[str, TimeFit]) -> Figure:
    """For each sensor, its track beside the radar's, and the error of timing that is left."""
    figure, rows = _two_columns("Calibration of the sensors' clocks to the radar's", len(fits))
    for (tracks, timing), (name, fit) in zip(rows, fits.items(), strict=True):
        _draw_tracks(tracks, fit, name)
        _draw_timing_errors(timing, fit)
    return figure


def _draw_tracks(axes: Axes, fit: TimeFit, name: str) -> None:
    time_s = fit.time_s - fit.time_s[0]
    shown = time_s < SHOWN_TRACK_S
    # Places are x + iy. A camera gives only a bearing, which is all in the real part.
    has_y = fit.other.imag.any()
    coordinates = [np.real, np.imag] if has_y else [np.real]
    for coordinate in coordinates:
        axes.plot(time_s[shown], coordinate(fit.radar[shown]), ".", color=RADAR, markersize=4)
        axes.plot(time_s[shown], coordinate(fit.other[shown]), ".", color=VERMILION, markersize=1.5)
    sensor = "LiDAR" if name == LIDAR else f"{name} camera"
    place = "forward and left, m" if has_y else "arc around the radar, m"
    axes.set(title="Both tracks must rise and fall together", xlabel="time, s", ylabel=place)
    axes.legend(axes.lines[:2], ["radar", sensor], markerscale=2)


def _draw_timing_errors(axes: Axes, fit: TimeFit) -> None:
    """For each part of the recording, the delay that best explains its residuals."""
    times_s = []
    delays_ms = []
    for pairs in np.array_split(fit.inliers, TIMING_BINS):
        velocity = fit.velocity[pairs]
        squared_speeds = max(float((np.abs(velocity) ** 2).sum()), 1e-9)
        times_s.append(fit.time_s[pairs].mean() - fit.time_s[0])
        delays_ms.append(1e3 * np.vdot(velocity, fit.residual[pairs]).real / squared_speeds)
    axes.plot(times_s, delays_ms, "o")
    axes.axhline(0, color=FAINT_INK, linewidth=0.6)
    axes.set(title="What is left must show no trend or step", xlabel="time, s", ylabel="timing error, ms")
