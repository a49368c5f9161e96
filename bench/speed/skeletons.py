"""ADC to tracked skeletons with the default model, through Python and through `rtpose infer`.

No peer does this work. xwr's cube is timed in turns with it, as a yardstick that cancels the speed of the machine.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench.measuring import Run, Timer, best_in_turns, mean_ms, median_ms, print_row, run_rtpose
from bench.speed.peers import XWR_CUBE, XwrCascade
from bench.workspace import LONG_S, RATE_HZ, SHORT_S, Workspace
from rtpose_core.frames.frames import AdcFrame
from rtpose_inference.models.card import DEFAULT_MODEL
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_processing.spectra.range_doppler import RangeDoppler

ROUNDS = 3


def measure(workspace: Workspace) -> None:
    _measure_beside_xwr(workspace)
    _measure_stages(workspace)


def pipeline_ms(pipeline: Pipeline, frames: Sequence[AdcFrame]) -> float:
    """The mean time from a frame's ADC to its tracked skeletons, with the frames taken as a new recording."""
    pipeline.pose.reset()
    return mean_ms(pipeline, frames)


def _infer(workspace: Workspace, bag: Path) -> Run:
    output = workspace.folder / "out.jsonl"
    return run_rtpose("infer", bag, "--out", output, "--force")


def _infer_ms(workspace: Workspace, seconds: int) -> float:
    run = _infer(workspace, workspace.bag(seconds))
    return 1e3 * run.seconds / (RATE_HZ * seconds)


def _measure_beside_xwr(workspace: Workspace) -> None:
    xwr = XwrCascade(workspace.source.adc_info.radar, workspace.frames)
    pipeline = Pipeline(workspace.source.info, DEFAULT_MODEL, "cpu")
    timers: list[Timer] = [
        xwr.fastest_ms,
        partial(pipeline_ms, pipeline, workspace.frames),
        partial(_infer_ms, workspace, SHORT_S),
        partial(_infer_ms, workspace, LONG_S),
    ]
    xwr_ms, call_ms, short_ms, long_ms = best_in_turns(timers, ROUNDS)
    # Both runs start up once, so the long one's further time is that of its further frames.
    further_ms = (LONG_S * long_ms - SHORT_S * short_ms) / (LONG_S - SHORT_S)
    ours = {
        "Python call": call_ms,
        f"rtpose infer, {SHORT_S} s bag, start-up included": short_ms,
        f"rtpose infer, {LONG_S} s bag, start-up included": long_ms,
        "rtpose infer, start-up aside": further_ms,
    }
    print_row(XWR_CUBE, f"{xwr_ms:.0f} ms a frame")
    print("Ours is other work: ADC to CFAR points, the model general, and tracked skeletons.")
    for what, time_ms in ours.items():
        print_row(what, f"{time_ms:.1f} ms a frame, {xwr_ms / time_ms:.1f} frames in the time of xwr's cube")


def _measure_stages(workspace: Workspace) -> None:
    source = workspace.source
    pipeline = Pipeline(source.info, DEFAULT_MODEL, "cpu")
    processor = pipeline.processor

    samples = [frame.samples for frame in workspace.frames]
    products = [processor(frame) for frame in workspace.frames]
    tensors = [product.tensor for product in products]
    stages_ms = {
        "read from the bag": median_ms(source.adc, range(len(source))),
        "check the samples": median_ms(processor.screener, samples),
        "calibrate, range, Doppler": median_ms(RangeDoppler(source.adc_info), samples),
        "the same with CFAR and angles": median_ms(processor.point_finder, samples),
        "points to tensor": median_ms(lambda product: product.tensor, products),
        "network, decoding and tracking": median_ms(pipeline.pose, tensors),
    }
    for stage, time_ms in stages_ms.items():
        print_row(f"stage: {stage}", f"{time_ms:.1f} ms")
