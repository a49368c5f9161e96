"""How accurate the labels of `annotate` are: on simulated scenes, on real pictures, and as training data.

Each scene has two people for 5 s. They do the built-in actions or move as CMU's subject 2, whom the prior never saw.
Bodies are capsules. Errors are for each joint, with no alignment. The scores were tuned on other scenes than these.
"""

from collections.abc import Sequence
from pathlib import Path

from bench.accuracy import annotation_real, annotation_training
from bench.accuracy.demo_model import unseen_motions
from bench.measuring import print_row
from bench.workspace import Workspace
from rtpose_core.people.skeleton import Status
from rtpose_core.rig.rig import PAPER_RIG, load_rig
from rtpose_driver.simulator.options import BASIC_ACTIONS, SceneOptions
from rtpose_driver.sources.simulation import Simulation
from rtpose_inference.evaluation.metrics import Scores
from support.annotation_scenes import Setting, automatic_labels, scored_errors, tallied
from support.keypoints import Flaws

SCENES = 12
SECONDS = 5
FIRST_SEED = 930_000
LARGE_ERROR_M = 0.1
ONE_CAMERA = ("left",)
SETTINGS = {
    "both cameras": Setting(),
    "one camera": Setting(sides=ONE_CAMERA),
    "10% dropouts and swaps": Setting(Flaws(faults=0.1)),
    "the paper's recipe": Setting(sides=ONE_CAMERA, paper=True),
}
HARD_SETTING = Setting(Flaws(6, faults=0.25, occlusion=True), sides=ONE_CAMERA)
HARD_SCENES = 48
"""Large errors are rare even in the hard setting, and come in runs, so judging the scores takes more scenes."""


def measure(workspace: Workspace) -> None:
    folder = workspace.folder / "annotation"
    folder.mkdir()
    scenes = _scenes(folder, max(SCENES, HARD_SCENES))
    for name, setting in SETTINGS.items():
        _measure_setting(name, setting, scenes[:SCENES], folder)
    _measure_setting("one camera, 25% dropouts and swaps, occlusion, 6 px", HARD_SETTING, scenes[:HARD_SCENES], folder)
    annotation_real.measure()
    annotation_training.compare_models(folder)


def _scenes(folder: Path, count: int) -> list[SceneOptions]:
    """Scenes of two people, of three kinds in turn.

    They have a walker and one of the paper's actions, any two actions, or a CMU subject that the pose prior never saw.
    """
    kinds = [SceneOptions(), SceneOptions(actions=BASIC_ACTIONS)]
    if motions := unseen_motions(folder):
        kinds.append(SceneOptions(motions=(motions,)))
    return [
        kinds[index % len(kinds)].model_copy(update={"seconds": SECONDS, "people": 2, "seed": FIRST_SEED + index})
        for index in range(count)
    ]


def _measure_setting(name: str, setting: Setting, scenes: Sequence[SceneOptions], folder: Path) -> None:
    rig = load_rig(PAPER_RIG)
    tallies = []
    scores_and_errors = []
    statuses = []
    for scene in scenes:
        source = Simulation(rig, scene)
        labels = automatic_labels(source, rig, setting, folder, scene.seed)
        tallies.append(tallied(labels, source))
        scores_and_errors += scored_errors(labels, source)
        statuses += [frame_labels.status for frame_labels in labels.values()]

    scores = Scores.of(tallies)
    print_row(name, f"{scores.abs_mpjpe_cm:.1f} cm; {scores.missed} of {scores.missed + scores.matched} poses missed")
    print_row("  false poses; partly labelled frames", f"{scores.false_detections}; {statuses.count(Status.PARTIAL)}")

    lowest_score_first = sorted(scores_and_errors, key=lambda score_and_error: score_and_error[0])
    is_large = [error_m > LARGE_ERROR_M for _, error_m in lowest_score_first]
    worst_tenth = is_large[: len(is_large) // 10]
    print_row(
        "  frames that err by 10 cm, in the worst tenth by score",
        f"{worst_tenth.count(True)} of {is_large.count(True)}",
    )
