"""What is wrong with a frame of ADC, whether it was repaired, and how that is counted and reported."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple, Protocol, TypeVar

from rtpose_core.errors import WithheldError
from rtpose_core.progress import note


class Fault(Enum):
    """A kind of fault in ADC data. A member's value is the remedy that users are given."""

    CLIPPING = "lower the receiver's gain, or move the radar away from strong reflectors"
    INTERFERENCE = "switch off other radars nearby, or give them another band or another time to send"
    DEAD_CHANNELS = "check the board's power and connectors, and that the profile enables every antenna of the rig"
    CALIBRATION = (
        "check that the rig is this board's, and pass its own calibration with --calibration "
        "or make one with `rtpose calibrate channels`"
    )

    @property
    def key(self) -> str:
        """Its name in JSON and on /diagnostics."""
        return self.name.lower()


class Finding(NamedTuple):
    """A fault that was found in one frame."""

    fault: Fault
    cause: str
    """What was measured, as a clause."""
    repaired: bool

    def __str__(self) -> str:
        return f"{self.cause}; {self.fault.value}"


def described(findings: Iterable[Finding]) -> str:
    """The causes and remedies as one text."""
    return ". Also, ".join(map(str, findings))


class DataHealth(NamedTuple):
    """The result of checking one frame of ADC."""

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
    """Counts the findings in the frames of one source, and reports them.

    The kind of a finding is its fault, together with whether it was repaired.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self.frames = 0
        self.repaired = 0
        self.untrusted = 0
        self._counts = Counter[tuple[Fault, bool]]()
        self._first: dict[tuple[Fault, bool], Finding] = {}

    def add(self, health: DataHealth) -> list[Finding]:
        """Counts a frame. Returns its findings of a kind that no earlier frame had."""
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

    def add_and_report(self, health: DataHealth) -> None:
        """Counts a frame, and prints each kind of finding when it first appears. It suits a stream with no end."""
        for finding in self.add(health):
            outcome = "was repaired" if finding.repaired else "cannot be trusted"
            note(f"A frame of {self._source} {outcome}: {finding}.")

    def reported(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yields every item. Each cause is printed when it first appears, and the counts at the end."""
        for item in items:
            self.add_and_report(item.health)
            yield item
        if self.repaired or self.untrusted:
            note(f"{self._share(self.repaired)} were repaired, and {self.untrusted:,} cannot be trusted.")

    def trusted(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yields only the items that can be trusted, and prints the counts at the end. None at all is an error."""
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
        """Each cause with its remedy, and with the figures of the first frame that had it."""
        return described(finding for finding in self._first.values() if finding.repaired == repaired)

    def frames_by_fault(self) -> dict[str, int]:
        """For each fault's key, how many frames had it, repaired or not."""
        return {fault.key: self._counts[fault, True] + self._counts[fault, False] for fault in Fault}

    def faults(self) -> list[dict[str, object]]:
        """Each kind of finding that occurred, as `rtpose info` shows it."""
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
