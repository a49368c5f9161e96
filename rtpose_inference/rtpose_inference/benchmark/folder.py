"""What a benchmark keeps on disk, so that it can be continued."""

from pathlib import Path
from typing import Literal

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_json
from rtpose_core.files.outputs import atomic_output
from rtpose_core.schema import Frozen, validated
from rtpose_inference.evaluation.metrics import Scores
from rtpose_inference.training.run_folder import RunFolder

SCORES_FILE = "scores.json"


class Plan(Frozen):
    """What all runs of one benchmark share."""

    version: Literal[1, 2] = 2
    size: str
    """The size at which every preset is trained: a key of `models.presets.SIZES`."""
    steps: int
    batch: int
    sequences: str
    """A hash of the sequences' fingerprints and labels."""
    contents: str = ""
    """A hash of what their datasets were made from. Version 1 has none."""
    training_sequences: int
    training_frames: int
    test_sequences: int
    test_frames: int
    simulated: bool
    """Whether any of the sequences is simulated."""


class Outcome(Frozen):
    """The scores of one model on some sequences."""

    errors: Scores
    """The scores of each frame's best detection, however far off it is, as in the paper."""
    detection: Scores
    """The scores of the tracked people, paired with the labels."""


class Result(Frozen):
    """What is kept of one finished run."""

    version: Literal[1] = 1
    config: str
    """The run's recipe as JSON, which tells whether the preset has changed since."""
    overall: Outcome
    by_action: dict[str, Outcome]
    by_occlusion: dict[str, Outcome]


class BenchmarkFolder:
    """The paths in a benchmark's folder. It holds one run for each preset and seed."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.dataset = self.path / "dataset"
        self.tables = self.path / "tables.md"
        self.plots = self.path / "plots.png"
        self._plan = self.path / "benchmark.json"
        self._runs = self.path / "runs"

    def table(self, number: int) -> Path:
        return self.path / f"table{number}.csv"

    def run(self, preset: str, seed: int) -> RunFolder:
        return RunFolder(self._runs / f"{preset}-seed{seed}")

    def check_usable(self, *, reopen: bool) -> None:
        """Refuses a folder that holds something else, and a finished benchmark unless `reopen` allows it.

        A folder that holds only the dataset is usable, since the dataset is converted before the plan is written.
        """
        if not self.path.exists():
            return
        if self._plan.exists():
            if self.tables.exists() and not reopen:
                raise InputError(f"{self.path} is finished; pass --resume to add runs to it, or --force to replace it")
        elif not self.path.is_dir() or any(path != self.dataset for path in self.path.iterdir()):
            raise InputError(f"{self.path} exists and is not a benchmark; choose another --out")

    def check_same(self, plan: Plan) -> None:
        """Refuses to continue a benchmark that was begun with another plan."""
        if not self._plan.exists():
            return
        earlier = validated(Plan, read_json(self._plan), self._plan)
        if earlier.version == 1:  # it has no hash of the contents, so only its other fields are compared
            earlier = earlier.model_copy(update={"version": plan.version, "contents": plan.contents})
        earlier_values = earlier.model_dump()
        for name, value in plan.model_dump().items():
            if value != earlier_values[name]:
                raise InputError(
                    f"{self.path} was started with other {name} ({earlier_values[name]}, not {value}); "
                    "repeat that command, or pass --force to replace it"
                )

    def begin(self, plan: Plan, *, force: bool) -> None:
        """Writes the plan. With `force`, the results of earlier runs are deleted first."""
        if force:
            # The files are deleted one by one, since someone may keep their own beside them.
            for run in map(RunFolder, self._runs.glob("*-seed*")):
                for file in (run.model, run.checkpoint, run.curves, run.path / SCORES_FILE):
                    file.unlink(missing_ok=True)
            self.tables.unlink(missing_ok=True)
        _write(self._plan, plan)

    def check_begun(self) -> None:
        """Raises `OSError` on a worker that cannot see the folder, so that it does not make one of its own."""
        self._plan.stat()

    def steps_done(self, preset: str, seed: int) -> int:
        run = self.run(preset, seed)
        return run.progress().done if run.checkpoint.exists() else 0

    def result(self, preset: str, seed: int) -> Result | None:
        """None until that run has finished."""
        path = self._result_path(preset, seed)
        return validated(Result, read_json(path), path) if path.exists() else None

    def write_result(self, preset: str, seed: int, result: Result) -> None:
        _write(self._result_path(preset, seed), result)

    def _result_path(self, preset: str, seed: int) -> Path:
        return self.run(preset, seed).path / SCORES_FILE


def _write(path: Path, record: Frozen) -> None:
    with atomic_output(path) as scratch:
        scratch.write_text(record.model_dump_json(indent=1), "utf-8")
