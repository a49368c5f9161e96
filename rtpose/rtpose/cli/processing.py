"""The commands `tensor`, `points` and `infer`, which write what the Python calls give."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rtpose import api
from rtpose.cli import options
from rtpose_core.errors import InputError


@options.with_scene
@options.with_radar
def tensor(
    scene: options.Scene,
    radar: options.Radar,
    source: options.Source,
    out: Annotated[Path, Option(help="The .npz file to write.")],
    grid: Annotated[
        str | None,
        Option(help="full, crop, upstream, realtime, room, cloud or a file. Default: crop, or room for points."),
    ] = None,
    frame: Annotated[int | None, Option(help="Only this frame, counted from 0.")] = None,
    device: options.Device = "auto",
    force: options.Force = False,
) -> None:
    """Write 4D radar tensors: (frame, Doppler, z, y, x)."""
    from rtpose_core.compute.large_buffers import reuse_large_buffers
    from rtpose_core.files.outputs import check_file_output
    from rtpose_core.progress import with_progress
    from rtpose_driver.sources.opening import opened
    from rtpose_processing.files import write_tensors

    spec = radar.spec(source, **scene)
    check_file_output(out, force=force, inputs=[*spec.inputs(), grid], kind=".npz")
    _refuse_label_file(out)
    recording = opened(spec)
    numbers = recording.complete_numbers if frame is None else [frame]
    reuse_large_buffers()
    tensors = api.tensors(recording, grid, frames=numbers, device=device)
    write_tensors(out, with_progress(tensors, "Tensors", len(numbers)), len(numbers))


@options.with_scene
@options.with_radar
def points(
    scene: options.Scene,
    radar: options.Radar,
    source: options.Source,
    out: Annotated[Path, Option(help="The .csv file to write.")],
    force: options.Force = False,
) -> None:
    """Write the radar's own points, or CFAR's: frame, x, y, z, velocity, snr_db, stamp."""
    from rtpose_core.files.outputs import check_file_output
    from rtpose_core.labels.label_file import check_inherits_no_labels
    from rtpose_core.progress import with_progress
    from rtpose_driver.sources.opening import opened
    from rtpose_processing.files import write_points

    spec = radar.spec(source, **scene)
    check_file_output(out, force=force, inputs=spec.inputs(), kind=".csv")
    _refuse_label_file(out)
    check_inherits_no_labels(out, spec.inputs())
    recording = opened(spec.model_copy(update={"needs_period": False}))
    numbers = recording.complete_numbers
    stamps_ns = recording.stamps_ns[numbers].tolist()
    frames = zip(with_progress(numbers, "Points"), stamps_ns, api.points(recording), strict=True)
    write_points(out, frames, with_stamps=recording.is_timed)


@options.with_scene
@options.with_radar
def infer(
    scene: options.Scene,
    radar: options.Radar,
    source: options.Source,
    out: Annotated[Path, Option(help="A .jsonl file, a video (.mp4, .gif), or a bag (.mcap, or no suffix).")],
    model: options.Model = None,
    threshold: options.Threshold = None,
    target_frame: options.TargetFrame = None,
    odometry_topic: options.OdometryTopic = None,
    start: Annotated[float | None, Option(metavar="SECONDS", help="A video starts this far into the source.")] = None,
    duration: Annotated[float | None, Option(metavar="SECONDS", help="A video's length. Default: to the end.")] = None,
    device: options.Device = "auto",
    force: options.Force = False,
) -> None:
    """Estimate and track skeletons."""
    from rtpose.workflows.estimate_files import check_destination, is_video, target_frame_for, write_estimates
    from rtpose_core.compute.large_buffers import reuse_large_buffers
    from rtpose_core.progress import with_progress
    from rtpose_driver.sources.opening import opened

    spec = radar.spec(source, **scene)
    _refuse_label_file(out)
    recording = opened(spec)
    check_destination(out, force=force, inputs=[*spec.inputs(), model])
    target = target_frame_for(out, recording, target_frame)
    reuse_large_buffers()
    if is_video(out):
        from rtpose.workflows.video import shown_frames, write_video  # the codecs are slow to import

        frames = shown_frames(recording, start, duration)
        pipeline = api.tracker(recording, model, device=device, threshold=threshold)
        write_video(out, recording, frames, pipeline, model, odometry_topic)
        return
    if start is not None or duration is not None:
        raise InputError(f"--start and --duration are for videos (.mp4, .gif); {out} gets every frame")
    estimates = api.poses(recording, model, device=device, threshold=threshold, odometry_topic=odometry_topic)
    write_estimates(out, recording, with_progress(estimates, "Skeletons", len(recording.complete_numbers)), target)


def _refuse_label_file(out: Path) -> None:
    from rtpose_core.labels.label_file import SUFFIX

    if any(path.name.lower().endswith(SUFFIX) for path in (out, out.resolve())):
        raise InputError(
            f"cannot write {out}: a file named *{SUFFIX} is a recording's truth, which training and scoring "
            "rely on. Choose another name"
        )
