"""Writes a model as an ONNX file that describes itself, once it has been run and compared with torch."""

import json
import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import atomic_output
from rtpose_core.frames.frames import RadarTensor
from rtpose_core.frames.grid import Levelled
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.radar import Radar
from rtpose_core.rig.rig import Rig, load_rig
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.simulation import Simulation
from rtpose_inference.encodings.encoding import Encoding
from rtpose_inference.models.card import ModelCard
from rtpose_inference.models.model_file import Model, load_model
from rtpose_inference.pose_network import Detections, NetworkInput
from rtpose_inference.runtime.estimator import Estimator
from rtpose_processing.processor import Processor

EXPORT_KEY = "rtpose_onnx"
EXPORT_VERSION = 1
OUTPUTS = ("scores", "joints")
TRIAL_FRAMES = 8
STAND_IN_RIG = "iwr6843isk"
"""Only ADC can be simulated, so this board stands in for a radar that gives its own points."""
EXAMPLE_ENTRIES = 3
TOLERANCE_M = 1e-3
SCORE_TOLERANCE = 1e-3

# ONNX Runtime's official builds report to Microsoft unless this is set before anything imports it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

OnnxInputs = dict[str, Tensor]


class _Graph(nn.Module):
    """What is exported: the network, between the encoding's first step and the labels' offset."""

    def __init__(self, model: Model, encoding: Encoding) -> None:
        super().__init__()
        self.network = model.network
        self._card = model.card
        self._encoding = encoding

    def detect(self, source: NetworkInput) -> Detections:
        scores, joints = self.network.detect(source, self._card.config.decoding.top_k, None)
        return scores, joints + joints.new_tensor([*self._card.label_offset_m, 0])

    def forward(self, *inputs: Tensor) -> Detections:
        return self.detect(self._encoding.from_onnx(inputs, self.network))


def export(name: str | Path, path: Path) -> float:
    """The file appears only if it agrees with torch on simulated frames. Returns the largest difference, in metres."""
    model = load_model(name)
    estimator = Estimator(model.copy(), "cpu")
    encoding = estimator.encoding
    sources = [estimator.network_input(tensor) for tensor in _trial_tensors(model.card)][-TRIAL_FRAMES:]
    graph = _Graph(model, encoding).eval()
    trials = [encoding.to_onnx(source, model.network) for source in sources]
    program = _traced(graph, trials[-1], encoding.onnx_entry_inputs)
    _add_description(program, model.card, encoding)

    with atomic_output(path) as scratch, torch.inference_mode():
        program.save(scratch, external_data=False)
        least_score = model.card.config.decoding.least_score
        worst_m = max(
            _difference_m(graph.detect(source), found, least_score)
            for source, found in zip(sources, _run_onnx(scratch, trials), strict=True)
        )
        if worst_m > TOLERANCE_M:
            raise InputError(
                f"ONNX Runtime's skeletons differ from torch's by more than {1e3 * TOLERANCE_M:g} mm or "
                f"{SCORE_TOLERANCE:g} in score, so {path} was not written"
            )
    return worst_m


def _trial_tensors(card: ModelCard) -> Iterator[RadarTensor]:
    """A simulated scene that is long enough to fill every lag."""
    radar = card.radar if isinstance(card.radar, Radar) else load_rig(STAND_IN_RIG).radar
    seconds = card.config.lags_s[-1] + 2 * radar.frame_period_s
    scene = Simulation(Rig(version=1, radar=radar), SceneOptions(seconds=seconds, people=2))
    return Processor(scene.info, card.grid_for(radar)).tensors(scene.read, range(len(scene)))


def _traced(graph: _Graph, inputs: OnnxInputs, entry_inputs: Sequence[str]) -> torch.onnx.ONNXProgram:
    example = dict(inputs)
    for name in entry_inputs:
        # A trial frame may have no entries or just one, and torch would take such a length for a constant.
        example[name] = inputs[name].new_zeros(EXAMPLE_ENTRIES, *inputs[name].shape[1:])
    varying_axes = tuple({0: "entry"} if name in entry_inputs else None for name in inputs)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                graph,
                tuple(example.values()),
                input_names=list(example),
                output_names=OUTPUTS,
                dynamic_shapes={"inputs": varying_axes} if entry_inputs else None,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"torch cannot express this network in ONNX: {reason}") from None
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # it holds stack traces, with this machine's paths
    return program


def _run_onnx(path: Path, trials: Sequence[OnnxInputs]) -> list[Detections]:
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    results = []
    for inputs in trials:
        scores, joints = session.run(OUTPUTS, {name: value.numpy() for name, value in inputs.items()})
        results.append((torch.from_numpy(scores), torch.from_numpy(joints)))
    return results


def _difference_m(expected: Detections, found: Detections, least_score: float) -> float:
    """The largest distance between two joints, over the best detection and all that the tracker would consider.

    It is infinite if a detection is missing, extra or not a number.
    """
    expected_scores, expected_joints = (part.numpy() for part in expected)
    found_scores, found_joints = (part.numpy() for part in found)
    considered = int((expected_scores >= least_score).sum())
    if (found_scores >= least_score + SCORE_TOLERANCE).sum() > considered:
        return np.inf
    # Detections with nearly the same score may come in either order, so each is compared with the most similar one.
    distances_m = np.linalg.norm(expected_joints[:, None] - found_joints, axis=-1).max(axis=-1)
    has_same_score = np.abs(expected_scores[:, None] - found_scores) <= SCORE_TOLERANCE
    differences_m = np.where(has_same_score, distances_m, np.inf).min(axis=1)
    worst_m = float(differences_m[: max(considered, 1)].max())
    return np.inf if np.isnan(worst_m) else worst_m


def _add_description(program: torch.onnx.ONNXProgram, card: ModelCard, encoding: Encoding) -> None:
    """The doc string is for people to read. The metadata holds the same and more, as JSON."""
    config = card.config
    decoding = config.decoding
    frame = "the levelled grid's frame" if isinstance(config.grid.recipe, Levelled) else "the radar's frame"
    texts = {
        "inputs": encoding.onnx_description,
        "outputs": "`scores`, float32 (person), best first; `joints`, float32 (person, 15, 3), in the order of "
        f"`joints`, in metres in {frame}: x forward, y left, z up.",
        "decoding": f"Drop scores under {decoding.threshold:g} ({decoding.keep_threshold:g} for someone who is already "
        f"tracked). Then, best first, drop anyone whose pelvis is within {decoding.nms_radius_m:g} m in x and y of "
        "someone kept. Tracking and smoothing are not in the graph.",
    }
    metadata = {
        "version": EXPORT_VERSION,
        **texts,
        "joints": [joint.name.lower() for joint in Joint],
        "lags_s": config.network.tensor_lags_s or config.network.point_lags_s,
        "point_lags_s": config.network.point_lags_s,
        "grid": config.grid.model_dump(mode="json"),
        "thresholds": decoding.model_dump(),
        "radar": card.radar.model_dump(mode="json"),
        "simulated_only": card.simulated_only,
    }
    program.model.doc_string = "\n\n".join(f"{topic}: {text}" for topic, text in texts.items())
    program.model.metadata_props[EXPORT_KEY] = json.dumps(metadata)
