"""What a benchmark keeps on disk, so that it can be continued."""

from pathlib import Path
from typing import Literal

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import whole
from rtpose_core.schema import Frozen, read_json, validated
from rtpose_inference.evaluation.metrics import Scores
from rtpose_inference.training.run_folder import RunFolder

SCORES_FILE = "scores.json"


class Plan(Frozen):
    """What all runs of one benchmark share."""

    version: Literal[1, 2] = 2
    size: str
    steps: int
    batch: int
    sequences: str
    """A hash of their fingerprints and labels."""
    contents: str = ""
    """A hash of what their datasets were made from. Version 1 has none."""
    training_sequences: int
    training_frames: int
    test_sequences: int
    test_frames: int
    simulated: bool


class Outcome(Frozen):
    errors: Scores
    """Of the best detection, however far off, as in the paper."""
    detection: Scores
    """Of the tracked people, paired with the labels."""


class Result(Frozen):
    version: Literal[1] = 1
    config: str
    """As JSON, to tell whether the preset has changed since."""
    overall: Outcome
    by_action: dict[str, Outcome]
    by_occlusion: dict[str, Outcome]


class BenchmarkFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.dataset, self.tables, self.plots = (self.path / name for name in ("dataset", "tables.md", "plots.png"))
        self._plan, self._runs = self.path / "benchmark.json", self.path / "runs"

    def table(self, number: int) -> Path:
        return self.path / f"table{number}.csv"

    def run(self, preset: str, seed: int) -> RunFolder:
        return RunFolder(self._runs / f"{preset}-seed{seed}")

    def check_usable(self, *, reopen: bool) -> None:
        if not self.path.exists() or self._plan.exists():
            if self.tables.exists() and not reopen:
                raise InputError(f"{self.path} is finished; pass --resume to add runs to it, or --force to replace it")
        elif not self.path.is_dir() or {*self.path.iterdir()} - {self.dataset}:
            raise InputError(f"{self.path} exists and is not a benchmark; choose another --out")

    def check_same(self, plan: Plan) -> None:
        if not self._plan.exists():
            return
        earlier = validated(Plan, read_json(self._plan), self._plan)
        if earlier.version == 1:
            earlier = earlier.model_copy(update={"version": plan.version, "contents": plan.contents})
        if earlier != plan:
            field = next(name for name, value in plan if value != getattr(earlier, name))
            raise InputError(
                f"{self.path} was started with other {field} ({getattr(earlier, field)}, not {getattr(plan, field)}); "
                "repeat that command, or pass --force to replace it"
            )

    def begin(self, plan: Plan, *, force: bool) -> None:
        if force:
            # File by file, since someone may keep their own beside these.
            for run in map(RunFolder, self._runs.glob("*-seed*")):
                for file in (run.model, run.checkpoint, run.curves, run.path / SCORES_FILE):
                    file.unlink(missing_ok=True)
            self.tables.unlink(missing_ok=True)
        _write(self._plan, plan)

    def check_begun(self) -> None:
        """A worker that cannot see the folder must not make one of its own."""
        self._plan.stat()

    def steps_done(self, preset: str, seed: int) -> int:
        run = self.run(preset, seed)
        return run.progress().done if run.checkpoint.exists() else 0

    def result(self, preset: str, seed: int) -> Result | None:
        path = self._result(preset, seed)
        return validated(Result, read_json(path), path) if path.exists() else None

    def keep(self, preset: str, seed: int, result: Result) -> None:
        _write(self._result(preset, seed), result)

    def _result(self, preset: str, seed: int) -> Path:
        return self.run(preset, seed).path / SCORES_FILE


def _write(path: Path, record: Frozen) -> None:
    with whole(path) as scratch:
        scratch.write_text(record.model_dump_json(indent=1), "utf-8")
