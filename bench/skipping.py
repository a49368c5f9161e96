"""How a part of the benchmark says that this machine lacks what it needs."""

from rtpose.graph.ros_requirements import why_no_ros


class SkippedError(Exception):
    """Ends a part. The benchmark prints the reason and goes on with the next part."""


def skip_without_ros() -> None:
    if reason := why_no_ros():
        raise SkippedError(reason)
