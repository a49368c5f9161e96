"""The health of a recording's ADC, for `info`."""

from collections.abc import Callable, Sequence

import numpy as np

from rtpose_core.compute.parallel import map_ahead
from rtpose_core.frames.data_health import HealthLog
from rtpose_core.frames.frames import AdcFrame
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.progress import with_progress
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.health.screening import Screener

MOST_FRAMES = 300
MOST_BYTES = 2**29
"""A longer recording is sampled evenly, so that `info` stays quick."""


def health_summary(
    name: str, info: RadarInfo, read: Callable[[int], AdcFrame], numbers: Sequence[int]
) -> dict[str, object]:
    """Checks the frames with these numbers, or an even sample of them, and gives the keys that `info` shows."""
    most = min(MOST_FRAMES, MOST_BYTES // info.radar.frame_bytes)
    chosen = [numbers[place] for place in evenly_spaced(len(numbers), most)]
    screen = Screener(info)
    log = HealthLog(name)
    agreements = []
    for health in map_ahead(lambda number: screen(read(number).samples).health, with_progress(chosen, "Checking")):
        log.add(health)
        if health.antenna_agreement is not None:
            agreements.append(health.antenna_agreement)
    return {
        "radar_health": {
            "frames_checked": log.frames,
            "repaired": log.repaired,
            "untrusted": log.untrusted,
            "calibration_checked": bool(agreements),
            "antenna_agreement": round(float(np.median(agreements)), 2) if agreements else None,
        },
        "radar_faults": log.faults(),
    }
