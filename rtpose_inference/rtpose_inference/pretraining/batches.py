"""Draws batches from the latest examples. Every batch has the same number of rows, since a new shape is slow."""

from typing import Generic, TypeVar

import numpy as np
from jaxtyping import Int64

from rtpose_core.people.skeleton import MIRRORED
from rtpose_inference.networks.general.facts import SIDED_FACTS
from rtpose_inference.networks.general.following import NO_PARENT
from rtpose_inference.networks.general.network import FinderInput, PoserInput
from rtpose_inference.networks.general.steps import Y
from rtpose_inference.pretraining.examples import FinderExample, PoserExample, PoserTruth

WINDOW_ROWS = (10, 20, 40, 60)
"""Short windows give a batch more people. Long ones teach the poser to use its whole memory."""

T = TypeVar("T")


class Recent(Generic[T]):
    """The last `capacity` items."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._items: list[T] = []
        self.added = 0

    def add(self, item: T) -> None:
        if len(self._items) < self._capacity:
            self._items.append(item)
        else:
            self._items[self.added % self._capacity] = item
        self.added += 1

    def any(self, rng: np.random.Generator) -> T:
        return self._items[rng.integers(len(self._items))]


def finder_batch(rng: np.random.Generator, recent: Recent[FinderExample], rows: int) -> FinderExample:
    """Whole clips, of which the last is cut short."""
    parts = []
    first_row = 0
    while first_row < rows:
        example = recent.any(rng)
        parents = np.where(example.parents == NO_PARENT, NO_PARENT, example.parents + first_row)
        source = example.source._replace(rivals=np.minimum(example.source.rivals + first_row, rows - 1))
        parts.append((*source, parents, example.is_person, example.counts))
        first_row += len(parents)
    *source_fields, parents, is_person, counts = (np.concatenate(field)[:rows] for field in zip(*parts, strict=True))
    return FinderExample(FinderInput(*source_fields), parents, is_person, counts)


def poser_batch(
    rng: np.random.Generator, recent: Recent[PoserExample], rows: int
) -> tuple[PoserExample, Int64[np.ndarray, " row"]]:
    """Windows of lines, of which the first half are mirrored, and each row's parent."""
    windows = []
    parents = np.arange(rows) - 1
    first_row = 0
    while first_row < rows:
        length = min(WINDOW_ROWS[rng.integers(len(WINDOW_ROWS))], rows - first_row)
        windows.append(_window(rng, recent.any(rng), length))
        parents[first_row] = NO_PARENT
        first_row += len(windows[-1].truth.counts)
    sources, truths = zip(*windows, strict=True)
    batch = PoserExample(
        PoserInput(*(np.concatenate(field) for field in zip(*sources, strict=True))),
        PoserTruth(*(np.concatenate(field) for field in zip(*truths, strict=True))),
    )
    mirror(batch, sum(len(truth.counts) for truth in truths[: len(truths) // 2]))
    return batch, parents


def _window(rng: np.random.Generator, line: PoserExample, length: int) -> PoserExample:
    source = line.source
    first = rng.integers(max(len(source.facts) - length, 0) + 1)
    rows = slice(first, first + length)
    first_point = source.near_counts[:first].sum()
    near = source.near[first_point : first_point + source.near_counts[rows].sum()]
    return PoserExample(
        PoserInput(source.facts[rows], source.sided[rows], source.plain[rows], near, source.near_counts[rows]),
        PoserTruth(*(field[rows] for field in line.truth)),
    )


def mirror(example: PoserExample, rows: int) -> None:
    """Swaps left and right in its first rows."""
    source, truth = example
    source.facts[:rows, :SIDED_FACTS] *= -1
    source.sided[:rows] = source.sided[:rows, ::-1]
    source.near[: source.near_counts[:rows].sum(), Y] *= -1
    truth.joints[:rows] = truth.joints[:rows, MIRRORED]
    truth.joints[:rows, :, Y] *= -1
    truth.velocities_mps[:rows, Y] *= -1
