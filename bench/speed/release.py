"""Today's code in turns with the first release: a training step, opening a large dataset, and the live graph."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench.measuring import best_in_turns, print_row, run_rtpose
from bench.skipping import skip_without_ros
from bench.speed import live
from bench.speed.release_tree import RELEASE, unpack_release
from bench.workspace import Workspace
from rtpose_dataset.store.dataset import sequence_folder
from support.command_line import RTPOSE
from support.graph import Graph

STEPS_PROGRAM = Path(__file__).with_name("release_steps.py")
ROUNDS = 3
SCENES = 10
SCENE_S = 1.5
MANY_SEQUENCES = 3000
WARM_UP_STEPS = 4
TIMED_STEPS = 20
PLANNED_STEPS = 10_000
"""The run is cut short. It is planned to be long, so that no validation falls among the timed steps."""
LIVE_S = 15


class Version(NamedTuple):
    name: str
    variables: Mapping[str, str]
    """What must be added to the environment to run it."""


class TrainingTimes(NamedTuple):
    first_step_s: float
    """From the start of the command, imports aside, to the end of its first step."""
    step_ms: float


def measure(workspace: Workspace) -> None:
    old = Version(RELEASE, unpack_release(workspace.folder / "release"))
    new = Version("today", {})
    measure_training(workspace, old, new)
    measure_live(workspace, old, new)


def measure_training(workspace: Workspace, old: Version, new: Version) -> None:
    """Both train their default preset on the same datasets, which the release wrote."""
    small = workspace.folder / "few sequences"
    scenes = ["--scenes", SCENES, "--seconds", SCENE_S, "--seed", workspace.seed]
    run_rtpose("convert", "sim", small, *scenes, environment={**os.environ, **old.variables})
    large = _repeated(small, workspace.folder / "many sequences", MANY_SEQUENCES)

    old_runs = []
    new_runs = []
    for _ in range(ROUNDS):
        old_runs.append(_training_times(old, small))
        new_runs.append(_training_times(new, small))
    old_step_ms = min(run.step_ms for run in old_runs)
    new_step_ms = min(run.step_ms for run in new_runs)
    _print_speeds("a training step of the default preset, with making its batch", old_step_ms, new_step_ms)

    # What the large dataset adds to the wait for the first step. One turn is enough, since it takes many seconds.
    old_opening_s = _step_ends_s(old, large, 1)[0] - min(run.first_step_s for run in old_runs)
    new_opening_s = _step_ends_s(new, large, 1)[0] - min(run.first_step_s for run in new_runs)
    what = f"opening {MANY_SEQUENCES:,} sequences, and loading them for training"
    _print_speeds(what, 1e3 * old_opening_s, 1e3 * new_opening_s)


def measure_live(workspace: Workspace, old: Version, new: Version) -> None:
    """Each runs its own default model."""
    skip_without_ros()
    old_ms, new_ms = best_in_turns([partial(_live_p95_ms, version, workspace.seed) for version in (old, new)], ROUNDS)
    figures = f"{old_ms:.0f} ms in {RELEASE}, {new_ms:.0f} ms today, which is {new_ms / old_ms:.2f} of it"
    print_row("live p95, one process, 4 people", figures)


def _print_speeds(what: str, old_ms: float, new_ms: float) -> None:
    print_row(what, f"{old_ms:,.0f} ms in {RELEASE}, {new_ms:,.0f} ms today, {old_ms / new_ms:.2f}x")


def _repeated(small: Path, large: Path, sequences: int) -> Path:
    """A dataset of copies of the small one's sequences, each of which passes for a recording of its own."""
    for index in range(sequences):
        original = sequence_folder(small, index % SCENES)
        copy = shutil.copytree(original, sequence_folder(large, index))
        _copy_attributes(original, copy, name=f"copy {index}", fingerprint=f"{index:016x}")
    _copy_attributes(small, large, sequences=sequences)
    os.sync()  # Otherwise the kernel would write the files out while the next thing is timed.
    return large


def _copy_attributes(group: Path, copy: Path, **changes: object) -> None:
    metadata = json.loads((group / "zarr.json").read_text())
    metadata["attributes"] |= changes
    (copy / "zarr.json").write_text(json.dumps(metadata, indent=2))


def _training_times(version: Version, dataset: Path) -> TrainingTimes:
    ends_s = _step_ends_s(version, dataset, WARM_UP_STEPS + TIMED_STEPS)
    timed_s = ends_s[-1] - ends_s[WARM_UP_STEPS - 1]
    return TrainingTimes(first_step_s=ends_s[0], step_ms=1e3 * timed_s / TIMED_STEPS)


def _step_ends_s(version: Version, dataset: Path, steps: int) -> list[float]:
    with tempfile.TemporaryDirectory(dir=dataset.parent) as scratch:
        arguments = [steps, dataset, "--out", Path(scratch) / "run", "--steps", PLANNED_STEPS, "--device", "cpu"]
        command = [sys.executable, "-P", str(STEPS_PROGRAM), *map(str, arguments)]
        environment = {**os.environ, **version.variables}
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return json.loads(result.stdout)


def _live_p95_ms(version: Version, seed: int) -> float:
    with closing(Graph()) as graph:
        options = ["--people", 4, "--seed", seed, "--duration", LIVE_S]
        process = graph.start(*RTPOSE, "bringup", *options, environment=version.variables)
        return live.watch(f"  a turn of {version.name}", graph, [process])
