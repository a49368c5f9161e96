"""The CUDA paths, in turns with the CPU and with eager float32 on the same GPU."""

from functools import partial
from pathlib import Path

import torch

from bench.measuring import best_in_turns, mean_ms, print_row
from bench.skipping import SkippedError
from bench.speed.paper import difference_from_eager, trained_paper_model
from bench.speed.peers import eager_outputs
from bench.speed.skeletons import pipeline_ms
from bench.speed.tensors import tensor_ms
from bench.workspace import Workspace
from rtpose_core.frames.grid import BUILT_IN_GRIDS, SparseRecipe
from rtpose_inference.models.card import DEMO
from rtpose_inference.models.model_file import load_model
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_processing.processor import Processor

CUDA = "cuda"
DEVICES = (CUDA, "cpu")
TRAINING_STEPS = 150
"""Enough for the network to give real skeletons, on which the rounding of bfloat16 is judged."""
FRAMES_A_TURN = 12


def measure(workspace: Workspace) -> None:
    if not torch.cuda.is_available():
        raise SkippedError("there is no GPU")
    print_row("GPU", torch.cuda.get_device_name())
    _measure_dense_tensors(workspace)
    _measure_paper_model(workspace, trained_paper_model(workspace, TRAINING_STEPS))
    _measure_demo_model(workspace)


def _measure_dense_tensors(workspace: Workspace) -> None:
    frames = workspace.frames[:FRAMES_A_TURN]
    for name, grid in BUILT_IN_GRIDS.items():
        if isinstance(grid.recipe, SparseRecipe):
            continue
        processors = [Processor(workspace.source.info, grid, device) for device in DEVICES]
        gpu_ms, cpu_ms = best_in_turns([partial(tensor_ms, processor, frames) for processor in processors])
        print_row(f"{name} tensor, back in main memory", f"{gpu_ms:.1f} ms, and {cpu_ms:.1f} ms on the CPU")


def _measure_paper_model(workspace: Workspace, model: Path) -> None:
    pipeline = Pipeline(workspace.source.info, model, CUDA)
    tensor = pipeline.processor(workspace.frames[0]).tensor
    _, plain_network = load_model(model)
    plain_network.to(CUDA).eval()
    assert isinstance(pipeline.estimator, Estimator)
    plain_input = torch.as_tensor(pipeline.estimator.network_input(tensor)).float().contiguous()

    def run_eagerly(network_input: torch.Tensor) -> None:
        eager_outputs(plain_network, network_input)
        torch.cuda.synchronize()

    eager_ms, network_ms, whole_ms = best_in_turns(
        [
            lambda: mean_ms(run_eagerly, [plain_input] * FRAMES_A_TURN),
            lambda: mean_ms(pipeline.pose, [tensor] * FRAMES_A_TURN),
            lambda: pipeline_ms(pipeline, workspace.frames),
        ]
    )
    print_row("eager float32: the paper's network, without decoding", f"{eager_ms:.1f} ms")
    print_row(
        "ours: the same weights in bfloat16, with decoding and tracking",
        f"{network_ms:.2f} ms, {eager_ms / network_ms:.1f}x",
    )
    print_row("  its worst difference from eager", difference_from_eager(workspace, model, CUDA))
    print_row("ADC to skeletons, paper", f"{whole_ms:.2f} ms")


def _measure_demo_model(workspace: Workspace) -> None:
    pipelines = [Pipeline(workspace.source.info, DEMO, device) for device in DEVICES]
    gpu_ms, cpu_ms = best_in_turns([partial(pipeline_ms, pipeline, workspace.frames) for pipeline in pipelines])
    print_row("ADC to skeletons, realtime", f"{gpu_ms:.1f} ms, and {cpu_ms:.1f} ms on the CPU")
