"""`train` from start to end: inputs to datasets, datasets to a model, losses to a picture."""

from functools import partial
from pathlib import Path

from rtpose_core.devices import device_name
from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_dataset.convert import convert
from rtpose_dataset.inputs import checked_sources, stored_and_others
from rtpose_dataset.sequence import check_same_rig
from rtpose_dataset.store import read_dataset
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.training.run_folder import RunFolder
from rtpose_inference.training.train import Request, check_init, train
from rtpose_viz.loss_curves import write_loss_curves


def run_training(specs: list[SourceSpec], request: Request, out: Path, *, force: bool) -> None:
    """Everything that can be refused is refused before the folder is touched."""
    run, grid = RunFolder(out), request.config.grid
    if request.resume and force:
        raise InputError("--resume continues a run and --force replaces it; pass one of them")
    run.check_usable(resume=request.resume, force=force)
    device_name(request.device)
    if request.init:
        check_init(request.init, request.config)
    sequences, others = stored_and_others(specs, grid)
    sources = checked_sources(others)
    check_same_rig([*(sequence.info for sequence in sequences), *sources])
    if sources and any(Path(spec.location).resolve() == run.dataset.resolve() for spec in specs):
        raise InputError(f"{run.dataset} is an input, and this run would convert its other inputs there; change --out")

    out.mkdir(parents=True, exist_ok=True)
    if sources:
        convert(sources, grid, run.dataset, force=force, reuse=True)
        sequences += read_dataset(run.dataset, grid)
    if force:
        run.checkpoint.unlink(missing_ok=True)
    try:
        done = train(sequences, request, run, partial(write_loss_curves, run.curves))
    except KeyboardInterrupt:
        note("Interrupted. Run the same command with --resume to continue.")
        raise
    waited = (
        f" It waited for data {done.waiting_s / (done.waiting_s + done.working_s):.1%} of the time."
        if done.working_s
        else ""
    )
    note(f"Wrote {run.model} after {done.progress.steps} steps.{waited}")
