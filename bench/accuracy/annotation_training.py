"""One model trained on automatic labels and one on the truth, with the same scenes, seed and steps."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.rig import PAPER_RIG, load_rig
from rtpose_dataset.store import dataset as store
from rtpose_dataset.store.convert import convert
from rtpose_dataset.store.inputs import checked_sources
from rtpose_dataset.store.sequence import Example, LabelledSequence, SequenceInfo
from rtpose_driver.simulator.options import PAPER_ACTIONS, SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.evaluation.metrics import Scores
from rtpose_inference.models.presets import SIZES
from support.annotation_scenes import Setting, automatic_labels, tallied
from support.keypoints import Flaws
from support.measuring import command, row

SCENES, HELD_OUT, SECONDS, STEPS = 90, 36, 1.5, 500
FIRST_SEED = 920_000
SETTING = Setting(Flaws(faults=0.1, occlusion=True))
GRID = SIZES["realtime"].grid


class _Relabelled(LabelledSequence):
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
        for seed in range(FIRST_SEED, FIRST_SEED + SCENES + HELD_OUT)
    ]
    truth, automatic, held_out, config = (folder / name for name in ("truth", "automatic", "held out", "config.yaml"))
    convert(checked_sources(specs[:SCENES]), GRID, truth, reuse=True)
    convert(checked_sources(specs[SCENES:]), GRID, held_out, reuse=True)

    store.create(automatic, store.read_manifest(truth))
    rig, tallies = load_rig(PAPER_RIG), []
    for index, sequence in enumerate(store.read_dataset(truth, GRID)):
        source = specs[index].open()
        labels = automatic_labels(source, rig, SETTING, folder, index)
        tallies.append(tallied(labels, source))
        store.write_sequence(store.sequence_folder(automatic, index), _Relabelled(sequence, labels), lambda: None)
    print(f"Labels of {SCENES} scenes of {SECONDS} s:\n  {Scores.of(tallies).summary()}", flush=True)

    config.write_text("schedule: {batch: 16, validation_share: 0}")
    for dataset in (truth, automatic):
        run = folder / f"{dataset.name} run"
        command("train", dataset, "--out", run, "--steps", STEPS, "--config", config)
        printed = command("evaluate", held_out, "--model", run, "--json").printed
        scores = json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]
        keys = ("mrpe_cm", "mpjpe_cm", "abs_mpjpe_cm", "precision", "recall")
        row(f"a model trained on {dataset.name} labels", ", ".join(f"{key} {scores[key]:.2f}" for key in keys))
