"""What is wrong with a frame of ADC, whether it was repaired, and how that is counted and told."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any, NamedTuple, Protocol, TypeVar

from rtpose_core.errors import WithheldError
from rtpose_core.progress import note


class Fault(Enum):
    """Its name in lower case is its key in JSON and on /diagnostics, and its value is the remedy."""

    CLIPPING = "lower the receiver's gain, or move the radar away from strong reflectors"
    INTERFERENCE = "switch off other radars nearby, or give them another band or another time to send"
    DEAD_CHANNELS = "check the board's power and connectors, and that the profile enables every antenna of the rig"
    CALIBRATION = (
        "check that the rig is this board's, and pass its own calibration with --calibration "
        "or make one with `rtpose calibrate channels`"
    )

    @property
    def key(self) -> str:
        return self.name.lower()


class Finding(NamedTuple):
    fault: Fault
    cause: str
    """What was measured, as a clause."""
    repaired: bool

    def __str__(self) -> str:
        return f"{self.cause}; {self.fault.value}"


def described(findings: Iterable[Finding]) -> str:
    return ". Also, ".join(map(str, findings))


class DataHealth(NamedTuple):
    findings: tuple[Finding, ...] = ()
    antenna_agreement: float | None = None
    """How well the calibrated antennas' phases agree: 1 at best. None if the frame cannot tell."""

    @property
    def trusted(self) -> bool:
        """Whether skeletons may be made from the frame."""
        return all(finding.repaired for finding in self.findings)


HEALTHY = DataHealth()


class _HasHealth(Protocol):
    @property
    def health(self) -> DataHealth: ...


Item = TypeVar("Item", bound=_HasHealth)


class HealthLog:
    """Counts the findings of one run of frames."""

    def __init__(self, source: str) -> None:
        self._source = source
        self.frames = 0
        self.repaired = 0
        self.untrusted = 0
        self._counts = Counter[tuple[Fault, bool]]()
        self._first: dict[tuple[Fault, bool], Finding] = {}

    def add(self, health: DataHealth) -> list[Finding]:
        """Returns the findings of a kind that no earlier frame had."""
        self.frames += 1
        if not health.trusted:
            self.untrusted += 1
        elif health.findings:
            self.repaired += 1
        new = []
        for finding in health.findings:
            kind = finding.fault, finding.repaired
            self._counts[kind] += 1
            if kind not in self._first:
                self._first[kind] = finding
                new.append(finding)
        return new

    def add_and_tell(self, health: DataHealth) -> None:
        """For a stream that may never end: each kind of finding is told when it first appears."""
        for finding in self.add(health):
            outcome = "was repaired" if finding.repaired else "cannot be trusted"
            note(f"A frame of {self._source} {outcome}: {finding}.")

    def told(self, items: Iterable[Item]) -> Iterator[Item]:
        """All of them. Each cause is told at once, and the counts at the end."""
        for item in items:
            self.add_and_tell(item.health)
            yield item
        if self.repaired or self.untrusted:
            note(f"{self._share(self.repaired)} were repaired, and {self.untrusted:,} cannot be trusted.")

    def trusted(self, items: Iterable[Item]) -> Iterator[Item]:
        """Leaves out the others, and says so at the end. If none is left, that is an error."""
        for item in items:
            self.add(item.health)
            if item.health.trusted:
                yield item
        if self.frames and self.untrusted == self.frames:
            raise WithheldError(f"no frame of {self._source} can be trusted: {self._causes(repaired=False)}")
        if self.repaired:
            note(f"{self._share(self.repaired)} were repaired: {self._causes(repaired=True)}.")
        if self.untrusted:
            note(f"{self._share(self.untrusted)} were withheld: {self._causes(repaired=False)}.")

    def _share(self, count: int) -> str:
        return f"{count:,} of {self.frames:,} frames of {self._source}"

    def _causes(self, *, repaired: bool) -> str:
        """Each with its remedy, and with the figures of the first frame that had it."""
        return described(finding for finding in self._first.values() if finding.repaired == repaired)

    def frames_by_fault(self) -> dict[str, int]:
        return {fault.key: self._counts[fault, True] + self._counts[fault, False] for fault in Fault}

    def faults(self) -> list[dict[str, Any]]:
        return [
            {
                "fault": finding.fault.key,
                "frames": self._counts[kind],
                "repaired": finding.repaired,
                "cause": finding.cause,
                "remedy": finding.fault.value,
            }
            for kind, finding in self._first.items()
        ]
