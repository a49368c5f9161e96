"""A picture to judge each calibration by."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rtpose_dataset.calibration.checkerboard import CameraFit
from rtpose_dataset.calibration.clock import TimeFit
from rtpose_dataset.calibration.radar_lidar import LidarFit
from rtpose_processing.channel_calibration import ChannelFit

BEFORE, AFTER, RADAR = "tab:red", "tab:green", "tab:blue"
TRACK_S, TIMING_BINS = 30, 12


def _panels(rows: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(12, 4.5 * rows), layout="constrained")
    return figure, figure.subplots(rows, 2, squeeze=False)


def channels_figure(fit: ChannelFit) -> Figure:
    figure, ((profile, phases),) = _panels(1)
    profile.plot(fit.ranges_m, fit.profile_db - fit.profile_db.max())
    profile.axvline(fit.range_m, color=AFTER, linestyle=":")
    profile.set(title="The dotted line must be your reflector", xlabel="range, m", ylabel="dB")
    phases.plot(fit.before_deg, ".", color=BEFORE, label="before")
    phases.plot(fit.after_deg, ".", color=AFTER, label="after, on other chirps")
    phases.set(title="Phase at the reflector", xlabel="channel", ylabel="degrees")
    phases.legend(loc="upper right")
    return figure


def lidar_figure(fit: LidarFit) -> Figure:
    figure, ((plan, errors),) = _panels(1)
    for points, style, colour, label in (
        (fit.radar, "o", RADAR, "radar"),
        (fit.before, "x", BEFORE, "LiDAR before"),
        (fit.after, "+", AFTER, "LiDAR after"),
    ):
        plan.plot(points[:, 1], points[:, 0], style, color=colour, label=label, fillstyle="none")
    plan.set(
        title="From above: green must lie in blue", xlabel="y, m", ylabel="x, m", aspect="equal", adjustable="datalim"
    )
    plan.invert_xaxis()
    plan.legend()
    labels = ("range", "across", "height")[: 2 if fit.vertical_errors is None else 3]
    for residuals_m, label in zip(fit.residuals_m.T, labels, strict=False):
        errors.plot(np.degrees(np.arctan2(fit.radar[:, 1], fit.radar[:, 0])), 100 * residuals_m, ".", label=label)
    errors.set(title="What is left must show no trend", xlabel="bearing, degrees", ylabel="cm")
    errors.invert_xaxis()
    errors.legend()
    return figure


def cameras_figure(fits: Mapping[str, CameraFit]) -> Figure:
    figure, rows = _panels(len(fits))
    for (view, errors), (side, fit) in zip(rows, fits.items(), strict=True):
        view.imshow(fit.picture[..., ::-1])
        view.plot(*fit.before_px.T, ".", color=BEFORE, markersize=2, label="LiDAR before")
        view.plot(*fit.after_px.T, ".", color=AFTER, markersize=2, label="LiDAR after")
        shown = np.vstack([fit.before_px, fit.after_px])
        (left, top), (right, bottom) = np.nanmin(shown, axis=0) - 30, np.nanmax(shown, axis=0) + 30
        view.set(title=f"{side}: green must lie on the board", xlim=(left, right), ylim=(bottom, top))
        view.legend(markerscale=4, loc="upper right")
        errors.bar(range(len(fit.residuals_m)), 1e3 * fit.residuals_m)
        errors.set(title="Gap between the two sensors' planes", xlabel="pose of the board", ylabel="mm")
    return figure


def clocks_figure(fits: Mapping[str, TimeFit]) -> Figure:
    figure, rows = _panels(len(fits))
    for (track, timing), (name, fit) in zip(rows, fits.items(), strict=True):
        time_s, has_plan = fit.time_s - fit.time_s[0], bool(fit.other.imag.any())
        first = time_s < TRACK_S
        for part in (np.real, np.imag)[: 1 + has_plan]:
            track.plot(time_s[first], part(fit.radar[first]), ".", color=RADAR, markersize=4)
            track.plot(time_s[first], part(fit.other[first]), ".", color=AFTER, markersize=2)
        track.set(
            title=f"The radar in blue, {name} in green", xlabel="s", ylabel="x and y, m" if has_plan else "arc, m"
        )
        parts = np.array_split(np.flatnonzero(np.abs(fit.residual) < 3 * fit.residual_m), TIMING_BINS)
        speeds = [max(float((np.abs(fit.velocity[part]) ** 2).sum()), 1e-9) for part in parts]
        late_s = [
            np.vdot(fit.velocity[p], fit.residual[p]).real / speed for p, speed in zip(parts, speeds, strict=True)
        ]
        timing.plot([time_s[part].mean() for part in parts], 1e3 * np.array(late_s), "o")
        timing.axhline(0, color="grey")
        timing.set(title="Timing error left: it should have no trend or step", xlabel="s", ylabel="ms")
    return figure
