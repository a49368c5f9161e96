"""`tensor`, `points` and `infer`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rtpose.cli import options
from rtpose_core.errors import InputError


def tensor(
    source: options.Source,
    out: Annotated[Path, Option(help="The .npz file to write.")],
    grid: Annotated[str, Option(help="full, crop, upstream, realtime or a grid file.")] = "crop",
    frame: Annotated[int | None, Option(help="Only this frame, counted from 0.")] = None,
    device: options.Device = "auto",
    rig: options.Rig = None,
    calibration: options.Calibration = None,
    force: options.Force = False,
    seconds: options.Seconds = None,
    people: options.People = None,
    action: options.Actions = None,
    motion: options.Motions = None,
    seed: options.Seed = None,
) -> None:
    """Write 4D radar tensors: (frame, Doppler, z, y, x)."""
    from rtpose_core.grid import load_grid
    from rtpose_core.outputs import check_file_output
    from rtpose_core.progress import tracked
    from rtpose_driver.sources.opening import opened
    from rtpose_processing.files import write_tensors
    from rtpose_processing.processor import Processor

    check_file_output(out, force=force, inputs=[source, rig, calibration, grid, *(motion or ())])
    spec = options.spec(
        source, rig, calibration, seconds=seconds, people=people, actions=action, motions=motion, seed=seed
    )
    voxels, frames = load_grid(grid), opened(spec)
    numbers = frames.complete_numbers
    if frame is not None:
        if frame not in numbers:
            fault = "is incomplete" if frame in frames.incomplete else f"is not among 0 to {len(frames) - 1}"
            raise InputError(f"--frame {frame} of {frames.name} {fault}")
        numbers = [frame]
    tensors = Processor(frames.info, voxels, device).tensors(frames.adc, tracked(numbers, "Tensors"))
    write_tensors(out, tensors, len(numbers))


def points(
    source: options.Source,
    out: Annotated[Path, Option(help="The .csv file to write.")],
    rig: options.Rig = None,
    calibration: options.Calibration = None,
    force: options.Force = False,
    seconds: options.Seconds = None,
    people: options.People = None,
    action: options.Actions = None,
    motion: options.Motions = None,
    seed: options.Seed = None,
) -> None:
    """Write CFAR points: frame, x, y, z, velocity, snr_db."""
    from rtpose_core.grid import Cfar
    from rtpose_core.outputs import check_file_output
    from rtpose_core.parallel import ahead
    from rtpose_core.progress import tracked
    from rtpose_driver.sources.opening import opened
    from rtpose_processing.cfar import PointFinder
    from rtpose_processing.files import write_points

    check_file_output(out, force=force, inputs=[source, rig, calibration, *(motion or ())])
    spec = options.spec(
        source, rig, calibration, seconds=seconds, people=people, actions=action, motions=motion, seed=seed
    )
    frames = opened(spec)
    find = PointFinder(frames.info, Cfar())
    write_points(out, ahead(lambda n: (n, find(frames.adc(n).samples)), tracked(frames.complete_numbers, "Points")))


def infer(
    source: options.Source,
    out: Annotated[Path, Option(help="A .jsonl file, a video (.mp4, .gif), or a bag (.mcap, or no suffix).")],
    model: options.Model = None,
    rig: options.Rig = None,
    calibration: options.Calibration = None,
    device: options.Device = "auto",
    force: options.Force = False,
    seconds: options.Seconds = None,
    people: options.People = None,
    action: options.Actions = None,
    motion: options.Motions = None,
    seed: options.Seed = None,
) -> None:
    """Estimate and track skeletons."""
    from rtpose.estimate_files import check_destination, write_estimates
    from rtpose_core.progress import note, tracked
    from rtpose_driver.sources.opening import opened
    from rtpose_inference.card import HOW_TO_TRAIN, default_model, read_card

    spec = options.spec(
        source, rig, calibration, seconds=seconds, people=people, actions=action, motions=motion, seed=seed
    )
    frames = opened(spec)
    check_destination(out, frames, force=force, inputs=[source, rig, calibration, model, *(motion or ())])
    if (model := default_model(model, simulated=frames.info.simulated)) is None:
        raise InputError(f"--model is needed. {HOW_TO_TRAIN}")
    card = read_card(model)
    card.check_radar(frames.info.radar, frames.name)
    if card.simulated_only and not frames.info.simulated:
        note("This model has only seen simulation; its skeletons on real data may be far off.")

    from rtpose_inference.pipeline import Pipeline

    estimates = Pipeline(frames.info, model, device).estimates(frames)
    write_estimates(out, frames, tracked(estimates, "Skeletons", len(frames.complete_numbers)))
