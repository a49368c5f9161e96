"""`benchmark` from start to end: one split, an estimate, a run for each preset and seed, and the tables."""

import threading
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch

from rtpose.workflows.interruption import note_how_to_continue
from rtpose.workflows.training_inputs import TrainingInputs, sequences_for
from rtpose_core.compute.cluster import on_cluster
from rtpose_core.compute.devices import CPU, device_name
from rtpose_core.compute.parallel import THREADS
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import atomic_output
from rtpose_core.progress import note
from rtpose_dataset.store.dataset import Dataset
from rtpose_dataset.store.inputs import datasets_and_others
from rtpose_dataset.store.splits import Split
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.benchmark.costs import measure_costs, seconds_per_sample
from rtpose_inference.benchmark.folder import BenchmarkFolder, Plan, Result
from rtpose_inference.benchmark.plan import benchmark_split, describe_split, make_plan, preset_configs
from rtpose_inference.benchmark.scoring import score_constant_answer, score_run
from rtpose_inference.benchmark.tables import Report, arrange_tables
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.presets import SIZES, preset, preset_names, size_recipe
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import PosePipeline
from rtpose_inference.training.process_group import ProcessGroup
from rtpose_inference.training.recipe import fitted_to, size_for
from rtpose_inference.training.train import TrainingRequest, train
from rtpose_viz.reports.benchmark_plots import write_plots
from rtpose_viz.reports.benchmark_text import markdown, write_csv
from rtpose_viz.reports.loss_curves import write_loss_curves

TRIAL_SEQUENCES = 3
SCORING_SHARE = 0.5
"""Scoring a frame takes roughly this share of the time that training on one takes."""
_ONE_RUN_AT_A_TIME = threading.Lock()
"""torch's random state belongs to the process, and a Dask worker may have several threads."""


class BenchmarkOptions(NamedTuple):
    """The options of `benchmark`, as the user gave them."""

    presets: list[str]
    """An empty list means all."""
    size: str | None
    config_file: Path | None
    seeds: int
    steps: int | None
    device: str
    cluster: str | None
    resume: bool
    force: bool
    estimate_only: bool


class _Run(NamedTuple):
    preset: str
    seed: int


class _Benchmark(NamedTuple):
    """A benchmark whose data is ready. The recipes and the splits are by preset."""

    folder: BenchmarkFolder
    plan: Plan
    dataset_paths: list[Path]
    configs: dict[str, TrainingConfig]
    splits: dict[str, Split]
    """They hold the same frames, but each as its preset reads them."""


def run_benchmark(specs: list[SourceSpec], options: BenchmarkOptions, out: Path) -> None:
    """Trains and scores every run that the folder still lacks, and writes the tables."""
    named_size = options.size or next((name for name in options.presets if name in SIZES), None)
    for name in options.presets:
        preset(name, named_size)  # refuses a misspelt name before the inputs are read
    folder = BenchmarkFolder(out)
    folder.check_usable(reopen=options.resume or options.force or options.estimate_only)
    # With a cluster, the device is the workers', and this machine may not have one.
    local_device = CPU if options.cluster else device_name(options.device)
    benchmark = _prepared(specs, options, named_size, folder)
    plan = benchmark.plan

    runs = [_Run(name, seed) for seed in range(options.seeds) for name in benchmark.configs]
    runs_left = runs
    if not options.force:
        folder.check_same(plan)
        runs_left = [run for run in runs if not _is_finished(benchmark, run)]
    note(
        f"{len(runs_left)} of {len(runs)} runs to do, each {plan.steps:,} steps of {plan.batch} on "
        f"{plan.training_sequences:,} sequences, scored on {plan.test_frames:,} other frames."
    )
    if runs_left:
        _note_estimate(benchmark, runs_left, local_device, from_scratch=options.force)
    if options.estimate_only:
        return

    folder.begin(plan, force=options.force)
    try:
        _do_runs(benchmark, runs_left, options)
    except KeyboardInterrupt:
        note_how_to_continue(force=options.force)
        raise
    _write_report(folder, _report(benchmark, options.seeds, local_device))


def _prepared(
    specs: list[SourceSpec], options: BenchmarkOptions, named_size: str | None, folder: BenchmarkFolder
) -> _Benchmark:
    """Chooses the recipes, converts the sources and splits the data."""
    _, sources = datasets_and_others(specs)
    if options.estimate_only and sources:
        raise InputError("--estimate needs a dataset, since it tries each preset; run `rtpose convert` first")
    inputs = TrainingInputs(specs, folder.dataset)
    size = named_size or size_for(inputs.summary)
    base = fitted_to(inputs.summary, size_recipe(size)).overridden(options.config_file)
    configs = preset_configs(options.presets or preset_names(size), size, base, inputs.summary)
    if not options.estimate_only:
        inputs.convert_sources(base, force=options.force, cluster=options.cluster)
    datasets = inputs.datasets()
    splits = {name: benchmark_split(sequences_for(config, datasets), config) for name, config in configs.items()}
    plan = make_plan(size, base, options.steps, next(iter(splits.values())))
    return _Benchmark(folder, plan, [dataset.path.absolute() for dataset in datasets], configs, splits)


def _is_finished(benchmark: _Benchmark, run: _Run) -> bool:
    """A run that finished with another recipe is refused."""
    result = benchmark.folder.result(run.preset, run.seed)
    if result is None:
        return False
    if TrainingConfig.model_validate_json(result.config) != benchmark.configs[run.preset]:
        path = benchmark.folder.run(run.preset, run.seed).path
        raise InputError(f"{path} was made with other settings for {run.preset}; delete it to run it anew")
    return True


def _note_estimate(benchmark: _Benchmark, runs: list[_Run], device: str, *, from_scratch: bool) -> None:
    """Tells the user how long the runs will take, from a trial step of each preset."""
    plan = benchmark.plan
    samples_left: dict[str, float] = {}
    for name, seed in runs:
        steps_done = 0 if from_scratch else benchmark.folder.steps_done(name, seed)
        samples = (plan.steps - steps_done) * plan.batch + SCORING_SHARE * plan.test_frames
        samples_left[name] = samples_left.get(name, 0) + samples

    seconds = {}
    for name, samples in samples_left.items():
        training = benchmark.splits[name].training
        labelled = (sequence for sequence in training if len(sequence.label_table().target_frames()) > 0)
        trial_sequences = list(islice(labelled, TRIAL_SEQUENCES))
        seconds[name] = samples * seconds_per_sample(benchmark.configs[name], trial_sequences, device)
    each = ", ".join(f"{name} {timedelta(seconds=round(time_s))}" for name, time_s in seconds.items())
    note(f"Estimated time on this machine alone: {timedelta(seconds=round(sum(seconds.values())))} ({each}).")


def _do_runs(benchmark: _Benchmark, runs: list[_Run], options: BenchmarkOptions) -> None:
    jobs = []
    for name, seed in runs:
        request = TrainingRequest(
            benchmark.configs[name], steps=benchmark.plan.steps, seed=seed, resume=True, device=options.device
        )
        jobs.append(partial(_train_and_score, benchmark.folder, benchmark.dataset_paths, name, request))
    finished = on_cluster(options.cluster, jobs) if options.cluster else enumerate(job() for job in jobs)
    for number, result in finished:
        name, seed = runs[number]
        note(f"{name}, seed {seed}: {result.overall.errors.errors_summary()}")


def _train_and_score(folder: BenchmarkFolder, dataset_paths: list[Path], name: str, request: TrainingRequest) -> Result:
    """One run. It may be on a worker, so it opens the datasets itself."""
    config = request.config
    run = folder.run(name, request.seed)
    with _ONE_RUN_AT_A_TIME:
        sequences = sequences_for(config, [Dataset(path) for path in dataset_paths])
        folder.check_begun()
        run.path.mkdir(parents=True, exist_ok=True)
        train(sequences, request, run, partial(write_loss_curves, run.curves), ProcessGroup())
        pipeline = PosePipeline(Estimator(run.model, request.device))
        result = score_run(pipeline, config, benchmark_split(sequences, config).test)
    folder.write_result(name, request.seed, result)
    run.checkpoint.unlink()
    return result


def _report(benchmark: _Benchmark, seeds: int, device: str) -> Report:
    folder = benchmark.folder
    results = {}
    costs = {}
    for name, parts in benchmark.splits.items():
        by_seed = [folder.result(name, seed) for seed in range(seeds)]
        results[name] = [result for result in by_seed if result is not None]
        costs[name] = measure_costs(folder.run(name, seed=0).model, parts.test, device)
    parts = next(iter(benchmark.splits.values()))
    tables = arrange_tables(benchmark.plan.size, results, costs, score_constant_answer(parts.training, parts.test))
    hardware = f"{THREADS} CPU cores" if device == CPU else torch.cuda.get_device_name(device)
    return Report(benchmark.plan, seeds, hardware, describe_split(parts), tables)


def _write_report(folder: BenchmarkFolder, report: Report) -> None:
    """The Markdown comes last, because it marks the benchmark as finished."""
    for table in report.tables:
        write_csv(folder.table(table.number), table, simulated=report.plan.simulated)
    write_plots(folder.plots, report)
    text = markdown(report)
    with atomic_output(folder.tables) as scratch:
        scratch.write_text(text, "utf-8")
    print(text)
    note(f"Wrote {folder.tables}, a CSV file for each table, and {folder.plots.name}.")
