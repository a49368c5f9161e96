"""How right `annotate` is."""

from pathlib import Path

import numpy as np

from bench.accuracy.annotation_real import real_pictures
from bench.accuracy.annotation_training import compare_models
from bench.accuracy.simulated import unseen_motions
from bench.workspace import Workspace
from rtpose_core.messages.topics import SIDES
from rtpose_core.people.skeleton import Status
from rtpose_core.rig.rig import PAPER_RIG, load_rig
from rtpose_driver.simulator.options import Action, SceneOptions
from rtpose_driver.sources.simulation import Simulation
from rtpose_inference.evaluation.metrics import Scores
from support.annotation_scenes import Setting, automatic_labels, scored_errors, tallied
from support.keypoints import Flaws
from support.measuring import row

SCENES, SECONDS, FIRST_SEED = 12, 5, 930_000
LARGE_ERROR_M = 0.1
ONE_CAMERA = SIDES[:1]
SETTINGS = {
    "both cameras": Setting(),
    "one camera": Setting(sides=ONE_CAMERA),
    "10% dropouts and swaps": Setting(Flaws(faults=0.1)),
    "the paper's recipe": Setting(sides=ONE_CAMERA, paper=True),
}
HARD, HARD_SCENES = Setting(Flaws(6, 0.25, occlusion=True), ONE_CAMERA), 48
"""Large errors are rare even here, and come in runs, so judging the scores takes more scenes."""


def accuracy(space: Workspace) -> None:
    folder = space.folder / "annotation"
    folder.mkdir()
    for name, setting in SETTINGS.items():
        simulated(name, setting, scenes(folder, SCENES), folder)
    simulated("one camera, 25% dropouts and swaps, occlusion, 6 px", HARD, scenes(folder, HARD_SCENES), folder)
    real_pictures()
    compare_models(folder)


def scenes(folder: Path, count: int) -> list[SceneOptions]:
    """By turns: a walker and one of the paper's actions, any two actions, a CMU subject that the prior never saw."""
    kinds = [SceneOptions(), SceneOptions(actions=tuple(Action))]
    if motions := unseen_motions(folder):
        kinds.append(SceneOptions(motions=(motions,)))
    return [
        kinds[index % len(kinds)].model_copy(update={"seconds": SECONDS, "people": 2, "seed": FIRST_SEED + index})
        for index in range(count)
    ]


def simulated(name: str, setting: Setting, options: list[SceneOptions], folder: Path) -> None:
    rig, tallies, frames, partly = load_rig(PAPER_RIG), [], [], 0
    for scene in options:
        source = Simulation(rig, scene)
        labels = automatic_labels(source, rig, setting, folder, scene.seed)
        tallies.append(tallied(labels, source))
        frames += scored_errors(labels, source)
        partly += sum(one.status == Status.PARTIAL for one in labels.values())
    scores = Scores.of(tallies)
    row(name, f"{scores.abs_mpjpe_cm:.1f} cm; {scores.missed} of {scores.missed + scores.matched} poses missed")
    row("  false poses; partly labelled frames", f"{scores.false_detections}; {partly}")
    large = np.array([error_m > LARGE_ERROR_M for _, error_m in sorted(frames, key=lambda frame: frame[0])])
    row(
        "  frames that err by 10 cm, in the worst tenth by score", f"{large[: len(large) // 10].sum()} of {large.sum()}"
    )
