"""Tensors, the paper's network, and ADC to skeletons, each through Python and through its command."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from bench.speed.peers import eager
from bench.workspace import LONG_S, SHORT_S, Workspace
from rtpose_core.frames.frames import AdcFrame, RadarTensor
from rtpose_core.frames.grid import BUILT_IN_GRIDS, SparseRecipe
from rtpose_inference.models.card import DEMO
from rtpose_inference.models.model_file import load_model
from rtpose_inference.networks.lattice import Lattice
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_processing.points.sparse_tensor import sharpened
from rtpose_processing.processor import Processor
from rtpose_processing.spectra.range_doppler import RangeDoppler
from support.measuring import command, median_ms, row


def tensor_of(processor: Processor, frame: AdcFrame) -> RadarTensor:
    return processor(frame).tensor


def tensors(space: Workspace) -> None:
    bag, count = space.bag(SHORT_S), len(space.frames)

    def versus_xwr(what: str, time_ms: float) -> None:
        row(what, f"{time_ms:.1f} ms a frame, {space.xwr_ms / time_ms:.1f}x xwr")

    for name, grid in BUILT_IN_GRIDS.items():
        process = partial(tensor_of, Processor(space.source.info, grid))
        versus_xwr(f"{name} tensor, Python call", median_ms(process, space.frames[:12]))
    for name, *options in (("tensor", "--grid", "full"), ("tensor", "--grid", "crop"), ("points",)):
        run = command(name, bag, *options, "--out", space.folder / "out")
        (space.folder / "out").unlink()
        versus_xwr(f"rtpose {' '.join([name, *options])}, {count} frames, start-up and disk", 1e3 * run.seconds / count)


def trained_paper_model(space: Workspace, steps: int) -> Path:
    config, run = space.folder / "one.yaml", space.folder / f"paper-{steps}"
    config.write_text("schedule: {batch: 1}")
    command("train", space.bag(SHORT_S), "--preset", "paper", "--config", config, "--steps", steps, "--out", run)
    return run


def paper_network(space: Workspace) -> None:
    pipeline = Pipeline(space.source.info, run := trained_paper_model(space, 2), "cpu")
    inputs = [pipeline.processor(frame).tensor for frame in space.frames[:5]]
    time_ms = median_ms(lambda tensor: pipeline.estimator.detections(tensor, 0.0), inputs)
    row("paper network, decoding included", f"{time_ms:.0f} ms, {space.eager_ms / time_ms:.2f}x eager")
    row("  its worst difference from eager", difference_from_eager(space, run, "cpu"))


def difference_from_eager(space: Workspace, run: Path, device: str) -> str:
    """Eager float32 runs on the CPU, where nothing is rounded to TensorFloat."""
    card, plain = load_model(run)
    tensor = Processor(space.source.info, card.config.grid)(space.frames[0]).tensor
    estimator = Estimator(run, device)
    lattice, found = Lattice(card.config.grid, None), estimator.detections(tensor, 0.0)
    logits, offsets = eager(plain.eval(), torch.as_tensor(estimator.network_input(tensor)).cpu().contiguous())
    sites = torch.from_numpy(np.indices((1, *lattice.shape)).reshape(4, -1).T)
    everywhere = lattice.in_metres(lattice.centres(sites)[:, None] + offsets[0].flatten(1).T.reshape(-1, 15, 3)).numpy()
    errors_m = [np.linalg.norm(everywhere - person.joints, axis=-1).max(axis=1) for person in found]
    scores = logits.sigmoid().flatten()
    score_error = max(abs(scores[e.argmin()] - person.score) for e, person in zip(errors_m, found, strict=True))
    return f"{1e3 * max(map(min, errors_m)):.3f} mm, {score_error:.4f} in score"


def skeletons(space: Workspace) -> None:
    def versus_peers(what: str, time_ms: float) -> None:
        ratios = (space.xwr_ms + space.eager_ms) / time_ms, space.xwr_ms / time_ms
        row(what, f"{time_ms:.1f} ms a frame, {ratios[0]:.0f}x xwr and eager, {ratios[1]:.0f}x xwr")

    infer = partial(command, "infer", "--model", DEMO, "--out", space.folder / "out.jsonl", "--force")
    versus_peers("Python call", median_ms(Pipeline(space.source.info, DEMO, "cpu"), space.frames))
    for seconds in (SHORT_S, LONG_S):
        run = infer(space.bag(seconds))
        versus_peers(f"rtpose infer, {seconds} s bag, start-up included", 1e3 * run.seconds / (10 * seconds))
    _stages(space)

    command("simulate", one := space.folder / "one frame", "--seconds", 0.1)
    cold = os.environ | {"NUMBA_CACHE_DIR": str(space.folder / "empty cache")}
    row("start-up: infer on one frame, kernels compiled before", f"{infer(one).seconds:.1f} s")
    row("start-up: the same, compiling them", f"{infer(one, environment=cold).seconds:.1f} s")


def _stages(space: Workspace) -> None:
    source, estimator = space.source, Estimator(DEMO, "cpu")
    processor = Processor(source.info, grid := estimator.card.config.grid)
    recipe = grid.recipe
    assert isinstance(recipe, SparseRecipe)
    samples = [frame.samples for frame in space.frames]
    products = [processor(frame) for frame in space.frames]
    inputs = [product.tensor for product in products]
    stages: dict[str, Callable[[], float]] = {
        "read from the bag": lambda: median_ms(source.adc, range(len(source))),
        "calibrate, range, Doppler": lambda: median_ms(RangeDoppler(source.adc_info), samples),
        "the same with CFAR and angles": lambda: median_ms(processor.point_finder, samples),
        "points to tensor": lambda: median_ms(lambda product: sharpened(product.points, grid, recipe), products),
        "tensors to network input": lambda: median_ms(estimator.network_input, inputs),
        "the same with network, decoding and tracking": lambda: median_ms(estimator, inputs),
    }
    for name, measure in stages.items():
        row(f"stage: {name}", f"{measure():.1f} ms")
