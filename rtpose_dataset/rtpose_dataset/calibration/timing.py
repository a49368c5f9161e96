"""Fits the clock of a recorded LiDAR or camera to the radar's, and puts the result into a rig file and into words."""

from rtpose_core.errors import InputError
from rtpose_core.rig.rig import ClockFit, Rig
from rtpose_core.rig.transforms import LIDAR
from rtpose_dataset.calibration.clock import ADVICE, TimeFit, fit_clock
from rtpose_dataset.calibration.movers import Sightings, camera_movers, lidar_movers
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source

MAX_SCATTER_S = 0.02
MAX_DRIFT_PPM = 1e4


def fit_sensor(radar: Sightings, stream: Stream, rig: Rig) -> TimeFit:
    """Fit the clock of one LiDAR or camera stream. A result that is too uncertain is refused."""
    pose = rig.sensors()[stream.sensor].pose
    if stream.sensor == LIDAR:
        fit = fit_clock(radar, lidar_movers(stream, pose), stream.topic)
    else:
        lens = stream.lens or rig.cameras.by_side()[stream.sensor]
        fit = fit_clock(radar.as_bearings(pose), camera_movers(stream, pose, lens), stream.topic)
    if fit.scatter_s > MAX_SCATTER_S:
        raise InputError(f"this motion fixes the clock of {stream.topic} only to {1e3 * fit.error_s:.0f} ms. {ADVICE}")
    return fit


def capture_clock(capture: Source, fit: TimeFit) -> ClockFit:
    """The fit as a rig file keeps it, tied to this one capture."""
    radar_s = round(fit.radar_ns / 1e9, 5)
    other_s = round(fit.other_ns / 1e9, 5)
    drift_ppm = round(1e6 * fit.drift, 2)
    if not (radar_s >= 0 and abs(drift_ppm) <= MAX_DRIFT_PPM):
        raise InputError(f"the clocks differ by {drift_ppm:,.0f} ppm, which no crystal does; check the frame period")
    return ClockFit(capture=capture.fingerprint, radar_s=radar_s, other_s=other_s, drift_ppm=drift_ppm)


def described_fit(name: str, fit: TimeFit) -> str:
    return (
        f"{name}: {-fit.offset_s:+.4f} s from the radar's clock, ±{1e3 * fit.error_s:.1f} ms; "
        f"drift {1e6 * fit.drift:+.0f} ±{1e6 * fit.drift_error:.0f} ppm; "
        f"residual {100 * fit.residual_m:.1f} cm over {len(fit.time_s)} sightings"
    )
