"""What each fault of the ADC does to the skeletons, without the health checks and with them.

The model `demo` runs on three simulated scenes of 12 cascade frames, and the last 8 of each are scored by Abs-MPJPE.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bench.workspace import Workspace
from rtpose_core.frames.frames import AdcFrame
from rtpose_core.frames.grid import SparseRecipe
from rtpose_driver.simulator.options import Action, SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Source
from rtpose_inference.evaluation.metrics import Scores, Tally, shown
from rtpose_inference.models.card import DEMO
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import PosePipeline
from rtpose_processing.processor import Processor
from support.radar_faults import Samples, clipped, miscalibrated, with_bursts, with_dead

SCENES = (
    SceneOptions(seconds=1.2, seed=11),
    SceneOptions(seconds=1.2, seed=12, people=2),
    SceneOptions(seconds=1.2, seed=15, actions=(Action.WAVE,)),
)
FIRST_SCORED_FRAME = 4


class Fault(NamedTuple):
    """Damage to the samples, or an error in the calibration. The defaults change nothing."""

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


@dataclass
class _Outcome:
    """What one fault did, over all the scenes."""

    unchecked: Tally = field(default_factory=Tally)
    checked: Tally = field(default_factory=Tally)
    withheld_frames: int = 0
    check_times_ms: list[float] = field(default_factory=list)


def measure(_workspace: Workspace) -> None:
    """Prints a row for each fault. docs/accuracy.md quotes some of them."""
    sources = [SourceSpec(scene=scene).open() for scene in SCENES]
    frames = [[source.adc(number) for number in range(len(source))] for source in sources]
    print("| fault | unchecked: error in cm, ghosts, missed | checked | frames withheld | CPU ms |")
    print("|---|---|---|---|---|")
    for name, fault in FAULTS.items():
        outcome = _Outcome()
        for source, sound_frames in zip(sources, frames, strict=True):
            _add_scene(outcome, fault, source, sound_frames)
        errors = f"{_errors(outcome.unchecked)} | {_errors(outcome.checked)}"
        check_ms = np.median(outcome.check_times_ms)
        print(f"| {name} | {errors} | {outcome.withheld_frames} | {check_ms:.1f} |", flush=True)


def _add_scene(outcome: _Outcome, fault: Fault, source: Source, sound_frames: Sequence[AdcFrame]) -> None:
    unchecked_pose = PosePipeline(Estimator(DEMO, "cpu"))
    checked_pose = PosePipeline(Estimator(DEMO, "cpu"))
    grid = checked_pose.estimator.card.grid_for(source.info.radar)
    assert isinstance(grid.recipe, SparseRecipe)
    processor = Processor(miscalibrated(source.adc_info, fault.phase_error_deg), grid)
    for sound_frame in sound_frames:
        frame = replace(sound_frame, samples=fault.damage(sound_frame.samples))
        labels = source.labels(frame.number) if frame.number >= FIRST_SCORED_FRAME else None

        started_s = time.process_time()
        products = processor(frame)  # This checks and repairs the samples. The tensor is made when it is asked for.
        outcome.check_times_ms.append(1e3 * (time.process_time() - started_s))
        if products.health.trusted:
            outcome.checked.add(checked_pose(products.tensor).people, labels)
        else:
            outcome.withheld_frames += 1

        unchecked_tensor = processor.sparse_tensor(frame, processor.point_finder(frame.samples), grid.recipe)
        outcome.unchecked.add(unchecked_pose(unchecked_tensor).people, labels)


def _errors(tally: Tally) -> str:
    if tally.frames == 0:
        return "-"
    scores = Scores.of([tally])
    return f"{shown(scores.abs_mpjpe_cm)}, {scores.false_detections}, {scores.missed}"
