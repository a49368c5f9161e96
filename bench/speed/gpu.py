"""The CUDA paths, beside the plain way of doing the same on the same GPU."""

from functools import partial

import torch

from bench.speed.offline import difference_from_eager, tensor_of, trained_paper_model
from bench.speed.peers import eager
from bench.workspace import Workspace
from rtpose_core.frames.grid import BUILT_IN_GRIDS, SparseRecipe
from rtpose_inference.models.card import DEMO
from rtpose_inference.models.model_file import load_model
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_processing.processor import Processor
from support.measuring import median_ms, row

CUDA = "cuda"
STEPS = 150


def cuda(space: Workspace) -> None:
    if not torch.cuda.is_available():
        print("Skipped: there is no GPU.")
        return
    row("GPU", torch.cuda.get_device_name())
    info, frames, run = space.source.info, space.frames, trained_paper_model(space, STEPS)
    for name, grid in BUILT_IN_GRIDS.items():
        if not isinstance(grid.recipe, SparseRecipe):
            times = (median_ms(partial(tensor_of, Processor(info, grid, on)), frames[:12]) for on in (CUDA, "cpu"))
            row(f"{name} tensor, back in main memory", "{:.1f} ms, and {:.1f} ms on the CPU".format(*times))

    card, plain = load_model(run)
    inputs = torch.rand(12, 1, card.channels, *card.config.grid.shape, device=CUDA)
    eager_ms = median_ms(lambda tensor: eager(plain.to(CUDA), tensor)[0].max().item(), inputs)
    row("peer: the paper network, eager float32", f"{eager_ms:.1f} ms")
    pipeline = Pipeline(info, run, CUDA)
    time_ms = median_ms(pipeline.estimator, [tensor_of(pipeline.processor, frames[0])] * 30)
    row("paper network, decoding and tracking", f"{time_ms:.2f} ms, {eager_ms / time_ms:.1f}x eager")
    row("  its worst difference from eager", difference_from_eager(space, run, CUDA))
    row("ADC to skeletons, paper", f"{median_ms(pipeline, frames):.2f} ms")
    times = (median_ms(Pipeline(info, DEMO, on), frames) for on in (CUDA, "cpu"))
    row("ADC to skeletons, realtime", "{:.1f} ms, and {:.1f} ms on the CPU".format(*times))
