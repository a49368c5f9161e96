"""A live radar whose frame period is known only once its first frames have come."""

from rtpose_core.rig.radar import AnyInfo, PointInfo

GUESSED_PERIOD_S = 0.1


class EarlyInfo(PointInfo):
    """Its period is a guess. The rig publishes a plain `PointInfo` when it has measured one."""


def can_be_judged(info: AnyInfo) -> bool:
    """Whether a model may refuse this radar yet. One that measures no elevation need not wait for its period."""
    return not (isinstance(info, EarlyInfo) and info.radar.measures_elevation)


def is_same_radar(first: AnyInfo, second: AnyInfo) -> bool:
    """Of a radar that gives points, the period and whether it measures elevation may be found out on the way."""
    if isinstance(first, PointInfo) and isinstance(second, PointInfo):
        return first.radar.mount == second.radar.mount and first.simulated == second.simulated
    return first == second
