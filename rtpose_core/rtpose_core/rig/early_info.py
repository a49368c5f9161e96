"""A live radar whose frame period is known only once its first frames have come."""

from rtpose_core.rig.radar import AnyInfo, PointInfo

GUESSED_PERIOD_S = 0.1


class EarlyInfo(PointInfo):
    """The info of a radar whose period is still a guess. A plain `PointInfo` follows once it is measured."""


def can_be_judged(info: AnyInfo) -> bool:
    """Whether enough is known to decide if a model suits this radar."""
    if not isinstance(info, EarlyInfo):
        return True
    # A radar that measures no elevation can be refused at once, whatever its period.
    return not info.radar.measures_elevation


def is_same_radar(first: AnyInfo, second: AnyInfo) -> bool:
    """Whether two infos describe one radar.

    For a radar that gives points, the period and `measures_elevation` are ignored. They may be learned while it runs.
    """
    if isinstance(first, PointInfo) and isinstance(second, PointInfo):
        return first.radar.mount == second.radar.mount and first.simulated == second.simulated
    return first == second
