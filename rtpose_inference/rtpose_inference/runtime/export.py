"""A model as an ONNX file that describes itself, and that has been run and compared with torch."""

import json
import logging
import os
import warnings
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import whole
from rtpose_core.frames.frames import RadarTensor
from rtpose_core.frames.grid import Levelled
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.radar import Radar
from rtpose_core.rig.rig import Rig, load_rig
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.simulation import Simulation
from rtpose_inference.models.card import ModelCard
from rtpose_inference.models.encodings import Encoding, NetworkInput
from rtpose_inference.models.model_file import load_model
from rtpose_inference.pose_network import Detections, PoseNetwork
from rtpose_inference.runtime.estimator import Estimator
from rtpose_processing.processor import Processor

EXPORT_KEY, EXPORT_VERSION = "rtpose_onnx", 1
OUTPUTS = ("scores", "joints")
TRIAL_FRAMES = 8
STAND_IN_RIG = "iwr6843isk"
TOLERANCE_M, SCORE_TOLERANCE = 1e-3, 1e-3

# ONNX Runtime's official builds report to Microsoft unless this is set before anything imports it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class _Graph(nn.Module):
    def __init__(self, card: ModelCard, network: PoseNetwork, encoding: Encoding) -> None:
        super().__init__()
        self.network = network
        self._card = card
        self._encoding = encoding

    def detect(self, source: NetworkInput) -> Detections:
        scores, joints = self.network.detect(source, self._card.config.decoding.top_k, None)
        return scores, joints + joints.new_tensor([*self._card.label_offset_m, 0])

    def forward(self, *inputs: Tensor) -> Detections:
        return self.detect(self._encoding.from_onnx(inputs, self.network))


def export(model: str | Path, path: Path) -> float:
    """The file appears only if it agrees with torch on simulated frames. Returns the largest difference, in metres."""
    card, network = load_model(model)
    estimator = Estimator((card, deepcopy(network)), "cpu")
    encoding = estimator.encoding
    graph = _Graph(card, network, encoding).eval()
    sources = [estimator.network_input(tensor) for tensor in _trial_tensors(card)][-TRIAL_FRAMES:]
    feeds = [encoding.to_onnx(source, network) for source in sources]
    program = _traced(graph, feeds[-1])
    description = _description(card, encoding)
    program.model.doc_string = "\n\n".join(f"{part}: {description[part]}" for part in ("inputs", "outputs", "decoding"))
    program.model.metadata_props[EXPORT_KEY] = json.dumps(description)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths

    with whole(path) as scratch, torch.inference_mode():
        program.save(scratch, external_data=False)
        session, worst_m = _session(scratch), 0.0
        for source, feed in zip(sources, feeds, strict=True):
            found = session.run(OUTPUTS, {name: value.numpy() for name, value in feed.items()})
            worst_m = max(worst_m, _difference_m(graph.detect(source), found, card.config.decoding.least_score))
        if not worst_m <= TOLERANCE_M:
            raise InputError(
                f"ONNX Runtime's skeletons differ from torch's by more than {1e3 * TOLERANCE_M:g} mm or "
                f"{SCORE_TOLERANCE:g} in score, so {path} was not written"
            )
    return worst_m


def _session(path: Path) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def _trial_tensors(card: ModelCard) -> Iterator[RadarTensor]:
    """Enough frames to fill every lag. A radar that gives points is stood in for by a simulated single-chip board."""
    radar = card.radar if isinstance(card.radar, Radar) else load_rig(STAND_IN_RIG).radar
    seconds = card.config.lags_s[-1] + 2 * radar.frame_period_s
    scene = Simulation(Rig(version=1, radar=radar), SceneOptions(seconds=seconds, people=2))
    return Processor(scene.info, card.grid_for(radar)).tensors(scene.read, range(len(scene)))


def _traced(graph: _Graph, feed: dict[str, Tensor]) -> Any:
    example, shapes = tuple(feed.values()), None
    if "index" in feed:  # torch would take a count of 0 or 1 for a constant
        example = torch.ones(3), torch.zeros(3, 5, dtype=torch.int64), *example[2:]
        shapes = {"inputs": tuple({0: "entry"} if name in ("values", "index") else None for name in feed)}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            return torch.onnx.export(
                graph, example, input_names=list(feed), output_names=OUTPUTS, dynamic_shapes=shapes, verbose=False
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"torch cannot express this network in ONNX: {reason}") from None


def _difference_m(wanted: Detections, found: list[np.ndarray], least_score: float) -> float:
    """Over the best detection and all that count. Near ties may come in either order, so each meets its likest."""
    scores, joints = (part.numpy() for part in wanted)
    distances_m = np.linalg.norm(joints[:, None] - found[1], axis=-1).max(axis=-1)
    alike = np.abs(scores[:, None] - found[0]) <= SCORE_TOLERANCE
    differences_m: Float[np.ndarray, " person"] = np.where(alike, distances_m, np.inf).min(axis=1)
    extra = (found[0] >= least_score + SCORE_TOLERANCE).sum() > (scores >= least_score).sum()
    return (
        np.inf
        if extra
        else float(np.nan_to_num(differences_m[: max((scores >= least_score).sum(), 1)], nan=np.inf).max())
    )


def _description(card: ModelCard, encoding: Encoding) -> dict[str, Any]:
    config, decoding = card.config, card.config.decoding
    frame = "the levelled grid's frame" if isinstance(config.grid.recipe, Levelled) else "the radar's frame"
    return {
        "version": EXPORT_VERSION,
        "inputs": encoding.onnx_description,
        "outputs": "`scores`, float32 (person), best first; `joints`, float32 (person, 15, 3), in the order of "
        f"`joints`, in metres in {frame}: x forward, y left, z up.",
        "decoding": f"Drop scores under {decoding.threshold:g} ({decoding.keep_threshold:g} for someone who is already "
        f"tracked). Then, best first, drop anyone whose pelvis is within {decoding.nms_radius_m:g} m in x and y of "
        "someone kept. Tracking and smoothing are not in the graph.",
        "joints": [joint.name.lower() for joint in Joint],
        "lags_s": config.network.tensor_lags_s or config.network.point_lags_s,
        "point_lags_s": config.network.point_lags_s,
        "grid": config.grid.model_dump(mode="json"),
        "thresholds": decoding.model_dump(),
        "radar": card.radar.model_dump(mode="json"),
        "simulated_only": card.simulated_only,
    }
