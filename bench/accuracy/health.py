"""`python -m bench.accuracy.health`: what each fault does to the skeletons, without the checks and with them."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rtpose_core.frames.frames import AdcFrame
from rtpose_core.frames.grid import SparseRecipe
from rtpose_driver.simulator.options import Action, SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Source
from rtpose_inference.evaluation.metrics import Scores, Tally, shown
from rtpose_inference.models.card import DEMO
from rtpose_inference.runtime.estimator import Estimator
from rtpose_processing.processor import Processor
from support.radar_faults import Samples, clipped, miscalibrated, with_bursts, with_dead

SCENES = (
    SceneOptions(seconds=1.2, seed=11),
    SceneOptions(seconds=1.2, seed=12, people=2),
    SceneOptions(seconds=1.2, seed=15, actions=(Action.WAVE,)),
)
FIRST_SCORED = 4


class Fault(NamedTuple):
    damage: Callable[[Samples], Samples] = np.asarray
    phase_error_deg: float = 0


FAULTS = {
    "none": Fault(),
    "0.4% clipped": Fault(partial(clipped, share=0.004)),
    "2% clipped": Fault(partial(clipped, share=0.02)),
    "10% clipped": Fault(partial(clipped, share=0.1)),
    "bursts of 20 samples in 20% of the chirps": Fault(partial(with_bursts, share=0.2, length=20)),
    "interference all through 25% of the chirps": Fault(partial(with_bursts, share=0.25, length=256)),
    "TX12 dead": Fault(partial(with_dead, slots=[0])),
    "RX7 gives loud noise": Fault(partial(with_dead, receivers=[6], noise_counts=5000)),
    "TX1 to TX3 dead": Fault(partial(with_dead, slots=[9, 10, 11])),
    "one chip dead": Fault(partial(with_dead, slots=[6, 7, 8], receivers=[4, 5, 6, 7])),
    "phases off by 20 degrees": Fault(phase_error_deg=20),
    "phases off by 60 degrees": Fault(phase_error_deg=60),
}


def _row(fault: Fault, scenes: list[tuple[Source, list[AdcFrame]]], unchecked: Estimator, checked: Estimator) -> str:
    before, after = Tally(), Tally()
    withheld = 0
    costs_s = []
    for source, frames in scenes:
        grid = checked.card.grid_for(source.info.radar)
        assert isinstance(grid.recipe, SparseRecipe)
        process = Processor(miscalibrated(source.adc_info, fault.phase_error_deg), grid)
        unchecked.reset()
        checked.reset()
        for sound in frames:
            frame = replace(sound, samples=fault.damage(sound.samples))
            labels = source.labels(frame.number) if frame.number >= FIRST_SCORED else None
            started_s = time.process_time()
            products = process(frame)
            costs_s.append(time.process_time() - started_s)
            raw = process.sparse_tensor(frame, process.point_finder(frame.samples), grid.recipe)
            before.add(unchecked(raw).people, labels)
            if products.health.trusted:
                after.add(checked(products.tensor).people, labels)
            else:
                withheld += 1
    return f"{_errors(before)} | {_errors(after)} | {withheld} | {1e3 * np.median(costs_s):.1f}"


def _errors(tally: Tally) -> str:
    scores = Scores.of([tally])
    return f"{shown(scores.abs_mpjpe_cm)}, {scores.false_detections}, {scores.missed}" if tally.frames else "-"


def main() -> None:
    sources = [SourceSpec(scene=scene).open() for scene in SCENES]
    scenes = [(source, [source.adc(number) for number in range(len(source))]) for source in sources]
    estimators = Estimator(DEMO, "cpu"), Estimator(DEMO, "cpu")
    print("| fault | unchecked: error in cm, ghosts, missed | checked | frames withheld | CPU ms |")
    print("|---|---|---|---|---|")
    for name, fault in FAULTS.items():
        print(f"| {name} | {_row(fault, scenes, *estimators)} |", flush=True)


if __name__ == "__main__":
    main()
