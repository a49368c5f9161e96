"""One process that a launch file starts. Launch files import this module, so it uses only the standard library."""

from typing import NamedTuple


class Process(NamedTuple):
    """What `launch_plan` prints, as a JSON list, for each process."""

    package: str
    executable: str
    parameters: dict[str, bool | int | float | str]
    environment: dict[str, str]
    restartable: bool
    """Whether it is started again after a crash. One that writes files would refuse them, or replace them."""
