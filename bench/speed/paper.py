"""The paper's network and pipeline, in turns with xwr and with the same weights in eager float32."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch

from bench.measuring import best_in_turns, mean_ms, print_row, run_rtpose
from bench.speed.peers import XWR_CUBE, XwrCascade, eager_outputs
from bench.speed.skeletons import pipeline_ms
from bench.workspace import SHORT_S, Workspace
from rtpose_core.compute.devices import has_bfloat16
from rtpose_core.people.skeleton import Joint
from rtpose_inference.layers.lattice import Lattice
from rtpose_inference.models.model_file import load_model
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_processing.processor import Processor

TRAINING_STEPS = 2
"""The time of a dense network does not depend on what it has learned."""
WITHOUT_BFLOAT16 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
"""These hold torch, for the peer too, and our kernels to AVX2. xwr keeps all that the CPU has."""


def measure(workspace: Workspace) -> None:
    _measure_beside_peers(workspace)
    if has_bfloat16(torch.device("cpu")):
        print("\nThe same without bfloat16, as an older CPU would run it:", flush=True)
        kernel_cache = {"NUMBA_CACHE_DIR": str(workspace.folder / "AVX2 kernels")}
        environment = os.environ | WITHOUT_BFLOAT16 | kernel_cache
        subprocess.run([sys.executable, "-m", "bench", "network"], env=environment, check=True)


def _measure_beside_peers(workspace: Workspace) -> None:
    model = trained_paper_model(workspace, TRAINING_STEPS)
    pipeline = Pipeline(workspace.source.info, model, "cpu")
    frame = workspace.frames[0]
    tensor = pipeline.processor(frame).tensor

    _, plain_network = load_model(model)
    plain_network.eval()
    assert isinstance(pipeline.estimator, Estimator)
    plain_input = torch.as_tensor(pipeline.estimator.network_input(tensor)).float().contiguous()
    xwr = XwrCascade(workspace.source.adc_info.radar, workspace.frames)

    eager_ms, network_ms, xwr_ms, whole_ms = best_in_turns(
        [
            lambda: mean_ms(partial(eager_outputs, plain_network), [plain_input]),
            lambda: mean_ms(partial(pipeline.estimator.detections, threshold=0.0), [tensor]),
            xwr.fastest_ms,
            lambda: pipeline_ms(pipeline, [frame]),
        ]
    )
    print_row("eager float32: the paper's network, without decoding", f"{eager_ms:.0f} ms")
    print_row("ours: the same weights and input, with decoding", f"{network_ms:.0f} ms, {eager_ms / network_ms:.2f}x")
    print_row("  its worst difference from eager", difference_from_eager(workspace, model, "cpu"))
    peers_ms = xwr_ms + eager_ms
    print_row(XWR_CUBE, f"{xwr_ms:.0f} ms")
    print_row("xwr's cube and the eager network, added up", f"{peers_ms:.0f} ms")
    print_row(
        "ours: ADC to the upstream tensor, that network and tracked skeletons",
        f"{whole_ms:.0f} ms, {peers_ms / whole_ms:.2f}x",
    )


def trained_paper_model(workspace: Workspace, steps: int) -> Path:
    """The folder of a short training run of the paper's network, on the paper's tensor."""
    config = workspace.folder / "paper.yaml"
    config.write_text("schedule: {batch: 1}")
    model = workspace.folder / f"paper-{steps}"
    bag = workspace.bag(SHORT_S)
    run_rtpose("train", bag, "--preset", "paper", "--config", config, "--steps", steps, "--out", model)
    return model


def difference_from_eager(workspace: Workspace, model: Path, device: str) -> str:
    """How far our joints and scores are from those of eager float32, at worst.

    The eager network runs on the CPU, since a GPU would round its products to TensorFloat-32.
    """
    card, plain_network = load_model(model)
    tensor = Processor(workspace.source.info, card.config.grid)(workspace.frames[0]).tensor
    estimator = Estimator(model, device)
    people = estimator.detections(tensor, 0.0)

    plain_input = torch.as_tensor(estimator.network_input(tensor)).cpu().float().contiguous()
    logits, offsets = eager_outputs(plain_network.eval(), plain_input)
    lattice = Lattice(card.config.grid, None)
    every_site = torch.from_numpy(np.indices((1, *lattice.shape)).reshape(4, -1).T)
    site_offsets = offsets[0].flatten(1).T.reshape(-1, len(Joint), 3)
    site_joints_m = lattice.in_metres(lattice.centres(every_site)[:, None] + site_offsets).numpy()
    site_scores = logits.sigmoid().flatten().numpy()

    joint_errors_m = []
    score_errors = []
    for person in people:
        # A person is compared with the site whose skeleton is the most similar.
        errors_m = np.linalg.norm(site_joints_m - person.joints, axis=-1).max(axis=1)
        site = errors_m.argmin()
        joint_errors_m.append(errors_m[site])
        score_errors.append(abs(site_scores[site] - person.score))
    return f"{1e3 * max(joint_errors_m):.3f} mm, {max(score_errors):.4f} in score"
