"""The health of a recording's ADC, for `info`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rtpose_core.compute.parallel import ahead
from rtpose_core.frames.data_health import HealthLog
from rtpose_core.frames.frames import AdcFrame
from rtpose_core.frames.sampling import spread
from rtpose_core.progress import tracked
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.health.screening import Screener

MOST_FRAMES, MOST_BYTES = 300, 2**29
"""A longer recording is sampled evenly, so that `info` stays quick."""


def health_summary(
    name: str, info: RadarInfo, read: Callable[[int], AdcFrame], numbers: Sequence[int]
) -> dict[str, Any]:
    most = min(MOST_FRAMES, MOST_BYTES // info.radar.frame_bytes)
    chosen = [numbers[place] for place in spread(len(numbers), most)]
    screen = Screener(info)
    log = HealthLog(name)
    agreements = []
    for health in ahead(lambda number: screen(read(number).samples).health, tracked(chosen, "Checking")):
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
