"""One model trained on automatic labels and one on the truth, with the same scenes, seed and steps.

The `realtime` model gets 500 steps of 16 on 90 scenes, and is scored against the truth of 36 others. A model that is
trained for longer errs less, and may lose more to its labels.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bench.measuring import print_row, run_rtpose
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.rig import PAPER_RIG, load_rig
from rtpose_dataset.store import dataset as store
from rtpose_dataset.store.convert import convert
from rtpose_dataset.store.inputs import checked_sources
from rtpose_dataset.store.sequence import Example, LabelledSequence, SequenceInfo
from rtpose_dataset.store.stored_sequence import write_sequence
from rtpose_driver.simulator.options import PAPER_ACTIONS, SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.evaluation.metrics import Scores
from rtpose_inference.models.presets import SIZES
from support.annotation_scenes import Setting, automatic_labels, tallied
from support.keypoints import Flaws

TRAINING_SCENES = 90
HELD_OUT_SCENES = 36
SECONDS = 1.5
STEPS = 500
FIRST_SEED = 920_000
SETTING = Setting(Flaws(faults=0.1, occlusion=True))
GRID = SIZES["realtime"].grid
SHOWN_SCORES = ("mrpe_cm", "mpjpe_cm", "abs_mpjpe_cm", "precision", "recall")


class _Relabelled(LabelledSequence):
    """A sequence's tensors with other labels."""

    def __init__(self, sequence: LabelledSequence, labels: Mapping[int, Labels]) -> None:
        self._sequence = sequence
        self._labels = labels
        self.grid = sequence.grid

    @property
    def info(self) -> SequenceInfo:
        return self._sequence.info

    def __len__(self) -> int:
        return len(self._sequence)

    def examples(self) -> Iterator[Example]:
        return (Example(tensor, self._labels.get(tensor.number)) for tensor, _ in self._sequence.examples())


def compare_models(folder: Path) -> None:
    specs = [
        SourceSpec(scene=SceneOptions(seconds=SECONDS, people=1 + seed % 3, seed=seed, actions=PAPER_ACTIONS))
        for seed in range(FIRST_SEED, FIRST_SEED + TRAINING_SCENES + HELD_OUT_SCENES)
    ]
    true_dataset = folder / "truth"
    automatic_dataset = folder / "automatic"
    held_out_dataset = folder / "held out"
    convert(checked_sources(specs[:TRAINING_SCENES]), GRID, true_dataset, reuse=True)
    convert(checked_sources(specs[TRAINING_SCENES:]), GRID, held_out_dataset, reuse=True)
    _copy_with_automatic_labels(true_dataset, specs, automatic_dataset)

    config = folder / "config.yaml"
    config.write_text("schedule: {batch: 16, validation_share: 0}")
    for dataset in (true_dataset, automatic_dataset):
        model = folder / f"{dataset.name} run"
        run_rtpose("train", dataset, "--out", model, "--steps", STEPS, "--config", config)
        printed = run_rtpose("evaluate", held_out_dataset, "--model", model, "--json").printed
        scores, _ = json.JSONDecoder().raw_decode(printed, printed.index("{"))  # Progress is printed around the JSON.
        figures = ", ".join(f"{key} {scores[key]:.2f}" for key in SHOWN_SCORES)
        print_row(f"a model trained on {dataset.name} labels", figures)


def _copy_with_automatic_labels(true_dataset: Path, specs: Sequence[SourceSpec], copy: Path) -> None:
    """`specs` begins with the scenes of the dataset, in their order."""
    rig = load_rig(PAPER_RIG)
    store.create(copy, store.read_manifest(true_dataset))
    tallies = []
    for index, sequence in enumerate(store.read_dataset(true_dataset, GRID)):
        source = specs[index].open()
        labels = automatic_labels(source, rig, SETTING, copy.parent, index)
        tallies.append(tallied(labels, source))
        write_sequence(store.sequence_folder(copy, index), _Relabelled(sequence, labels), lambda: None)
    print(f"Labels of {TRAINING_SCENES} scenes of {SECONDS} s:\n  {Scores.of(tallies).summary()}", flush=True)
