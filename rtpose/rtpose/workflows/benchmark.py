"""`benchmark` from start to end: one split, an estimate, a run for each preset and seed, and the tables."""

import hashlib
import threading
from collections.abc import Callable
from datetime import timedelta
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch

from rtpose.workflows.train import TrainingInputs, interrupted, read_datasets
from rtpose_core.compute.cluster import on_cluster
from rtpose_core.compute.devices import CPU, device_name
from rtpose_core.compute.parallel import THREADS
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import whole
from rtpose_core.progress import note
from rtpose_core.rig.radar import Radar
from rtpose_dataset.store.dataset import StoredSequence, contents_digest
from rtpose_dataset.store.inputs import datasets_and_others
from rtpose_dataset.store.sequence import labels_digest
from rtpose_dataset.store.splits import Split, split
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.evaluation.benchmark.costs import costs, sample_seconds
from rtpose_inference.evaluation.benchmark.folder import BenchmarkFolder, Plan, Result
from rtpose_inference.evaluation.benchmark.scoring import constant_answer, scored
from rtpose_inference.evaluation.benchmark.tables import Report, tables
from rtpose_inference.models import presets
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.training import recipe
from rtpose_inference.training.samples import taught
from rtpose_inference.training.team import Team
from rtpose_inference.training.train import Request, train
from rtpose_viz.reports.benchmark_plots import write_plots
from rtpose_viz.reports.benchmark_text import markdown, write_csv
from rtpose_viz.reports.loss_curves import write_loss_curves

TRIAL_SEQUENCES = 3
SCORING_SHARE = 0.5
"""Roughly, of the time that training on a frame takes."""
_ONE_AT_A_TIME = threading.Lock()
"""torch's random state belongs to the process, and a Dask worker may have several threads."""


class Benchmark(NamedTuple):
    """As the user asked for it."""

    presets: list[str]
    """Empty for all."""
    size: str | None
    config_file: Path | None
    seeds: int
    steps: int | None
    device: str
    cluster: str | None


def run_benchmark(
    specs: list[SourceSpec], asked: Benchmark, out: Path, *, resume: bool, force: bool, estimate_only: bool
) -> None:
    named_size = asked.size or next((name for name in asked.presets if name in presets.SIZES), None)
    for name in asked.presets:
        presets.preset(name, named_size)  # a slip in a name is found before the inputs are read
    folder = BenchmarkFolder(out)
    folder.check_usable(reopen=resume or force or estimate_only)
    device = device_name(asked.device) if asked.cluster is None else asked.device
    if estimate_only and datasets_and_others(specs)[1]:
        raise InputError("--estimate needs a dataset, since it tries each preset; run `rtpose convert` first")
    inputs = TrainingInputs(specs)
    size = named_size or recipe.size_for(inputs.data)
    base = recipe.fitted(presets.sized(size), inputs.data).overridden(asked.config_file)
    configs = _configs(asked.presets or presets.preset_names(size), size, base, inputs.data)
    if not estimate_only:
        inputs.store(base, folder.dataset, force=force, cluster=asked.cluster)
    datasets = inputs.datasets(folder.dataset)
    splits = {name: _split(datasets, config) for name, config in configs.items()}
    training, _, test, description = next(iter(splits.values()))
    plan = _plan(size, base, asked.steps, training, test)
    if not force:
        folder.check_same(plan)

    runs = [(name, seed) for seed in range(asked.seeds) for name in configs]
    todo = [run for run in runs if force or not _finished(folder, *run, configs[run[0]])]
    local = CPU if asked.cluster else device
    note(
        f"{len(todo)} of {len(runs)} runs to do, each {plan.steps:,} steps of {plan.batch} on "
        f"{plan.training_sequences:,} sequences, scored on {plan.test_frames:,} other frames."
    )
    left = [(name, plan.steps - (0 if force else folder.steps_done(name, seed))) for name, seed in todo]
    _estimate(plan, left, cache(lambda name: sample_seconds(configs[name], _few(splits[name].training), local)))
    if estimate_only:
        return
    folder.begin(plan, force=force)
    jobs = [
        partial(_run, folder, datasets, name, Request(configs[name], plan.steps, seed, None, True, device))
        for name, seed in todo
    ]
    try:
        ended = on_cluster(asked.cluster, jobs) if asked.cluster else enumerate(job() for job in jobs)
        for number, result in ended:
            note("{}, seed {}: ".format(*todo[number]) + result.overall.errors.errors_summary())
    except KeyboardInterrupt:
        note(interrupted(force=force))
        raise

    results = {name: [r for seed in range(asked.seeds) if (r := folder.result(name, seed))] for name in configs}
    spent = {name: costs(folder.run(name, 0).model, splits[name].test, local) for name in configs}
    hardware = f"{THREADS} CPU cores" if local == CPU else torch.cuda.get_device_name(local)
    arranged = tables(plan.size, results, spent, constant_answer(training, test))
    _write(folder, Report(plan, asked.seeds, hardware, f"{description} {_beside_the_paper(test)}", arranged))


def _configs(names: list[str], size: str, base: TrainingConfig, data: recipe.Data) -> dict[str, TrainingConfig]:
    """`base` is HRRadarPose at that size. Its batch and its split are everyone's, and its tensors are stored."""
    shared = {"schedule": base.schedule.model_dump(include={"batch", "validation_share"})}
    stored = data._replace(stored_grid=base.grid)
    return {name: recipe.fitted(presets.preset(name, size, base), stored).changed(shared) for name in names}


def _split(datasets: list[Path], config: TrainingConfig) -> Split:
    """Its test set is the publisher's, or else the sequences that training holds out. Those choose nothing."""
    parts = split(read_datasets(datasets, config), config.schedule.validation_share)
    if not (parts.test or parts.validation):
        raise InputError(
            "no sequence can be held out to score on; a benchmark needs two or more, of different subjects"
        )
    return parts._replace(test=parts.test or parts.validation)


def _beside_the_paper(test: list[StoredSequence]) -> str:
    """Only the RT-Pose download has cascade captures that are split by time."""
    if all(isinstance(one.info.radar, Radar) and one.info.metadata.test_frames for one in test):
        return "If this is the RT-Pose download, that is the paper's split."
    return "That is not the paper's split, which cuts each sequence of its own dataset by time."


def _plan(
    size: str, base: TrainingConfig, steps: int | None, training: list[StoredSequence], test: list[StoredSequence]
) -> Plan:
    frames, content = [], hashlib.sha256()
    for side, purpose in ((training, "train on"), (test, "score on")):
        labelled = [labels for sequence in side for labels in taught(sequence.labels()).values()]
        if not any(labels.people for labels in labelled):
            raise InputError(f"the sequences to {purpose} have no labelled person")
        frames.append(len(labelled))
        content.update(" ".join([*(sequence.info.fingerprint for sequence in side), labels_digest(labelled)]).encode())
    return Plan(
        size=size,
        steps=steps or base.schedule.steps_for(frames[0]),
        batch=base.schedule.batch,
        sequences=content.hexdigest()[:16],
        contents=contents_digest([*training, *test]),
        training_sequences=len(training),
        training_frames=frames[0],
        test_sequences=len(test),
        test_frames=frames[1],
        simulated=any(sequence.info.simulated for sequence in (*training, *test)),
    )


def _few(sequences: list[StoredSequence]) -> list[StoredSequence]:
    """Enough for a trial."""
    return list(islice((sequence for sequence in sequences if taught(sequence.labels())), TRIAL_SEQUENCES))


def _finished(folder: BenchmarkFolder, name: str, seed: int, config: TrainingConfig) -> bool:
    result = folder.result(name, seed)
    if result and TrainingConfig.model_validate_json(result.config) != config:
        raise InputError(
            f"{folder.run(name, seed).path} was made with other settings for {name}; delete it to run it anew"
        )
    return result is not None


def _estimate(plan: Plan, steps_left: list[tuple[str, int]], trial: Callable[[str], float]) -> None:
    seconds: dict[str, float] = {}
    for name, steps in steps_left:
        samples = steps * plan.batch + SCORING_SHARE * plan.test_frames
        seconds[name] = seconds.get(name, 0) + samples * trial(name)
    if seconds:
        each = ", ".join(f"{name} {timedelta(seconds=round(time_s))}" for name, time_s in seconds.items())
        note(f"Estimated time on this machine alone: {timedelta(seconds=round(sum(seconds.values())))} ({each}).")


def _run(folder: BenchmarkFolder, datasets: list[Path], name: str, request: Request) -> Result:
    """Here or on a worker."""
    config, run = request.config, folder.run(name, request.seed)
    with _ONE_AT_A_TIME:
        sequences = read_datasets(datasets, config)
        folder.check_begun()
        run.path.mkdir(parents=True, exist_ok=True)
        train(sequences, request, run, partial(write_loss_curves, run.curves), Team())
        result = scored(Estimator(run.model, request.device), config, _split(datasets, config).test)
    folder.keep(name, request.seed, result)
    run.checkpoint.unlink()
    return result


def _write(folder: BenchmarkFolder, report: Report) -> None:
    for table in report.tables:
        write_csv(folder.table(table.number), table, simulated=report.plan.simulated)
    write_plots(folder.plots, report)
    with whole(folder.tables) as scratch:
        scratch.write_text(text := markdown(report), "utf-8")
    print(text)
    note(f"Wrote {folder.tables}, a CSV file for each table, and {folder.plots.name}.")
