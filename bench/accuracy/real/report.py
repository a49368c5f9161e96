"""Prints each figure beside its target."""

from typing import NamedTuple

from bench.measuring import print_row
from rtpose_inference.evaluation.metrics import shown


class Target(NamedTuple):
    """The span that a figure should lie in. Either end may be left open."""

    least: float | None = None
    most: float | None = None

    def is_met(self, value: float | None) -> bool:
        if value is None:
            return False
        return (self.least is None or value >= self.least) and (self.most is None or value <= self.most)

    def __str__(self) -> str:
        if self.least is None:
            return f"at most {self.most:.3g}"
        if self.most is None:
            return f"at least {self.least:.3g}"
        return f"{self.least:.3g} to {self.most:.3g}"


def print_real(title: str) -> None:
    print(f"\nReal: {title}", flush=True)


def print_simulated(title: str) -> None:
    print(f"\nSimulated: {title}", flush=True)


def print_figure(what: str, value: float | None, target: Target | None = None, digits: int = 3) -> None:
    """A value of None means that there was nothing to measure, which misses any target."""
    text = f"{shown(value, digits):>7}"
    if target is not None:
        verdict = "met" if target.is_met(value) else "MISSED"
        text += f"  {verdict:<6}  {target}"
    print_row(f"  {what}", text)


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
