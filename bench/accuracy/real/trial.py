"""What the rows of one run share."""

from dataclasses import dataclass, field
from pathlib import Path

from bench.accuracy.real.labelled import Outcome


@dataclass(frozen=True)
class Trial:
    """One model, put through some rows."""

    model: str
    folder: Path
    """For scratch files."""
    simulated: Outcome = field(default_factory=Outcome)
    """The rows of the other simulator's cascade add their people to this, so that `sigma` is judged on them all."""
