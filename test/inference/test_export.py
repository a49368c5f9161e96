import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import rtpose as api
from rtpose_inference.models.card import ModelCard
from rtpose_inference.models.model_file import save_model
from rtpose_inference.models.presets import preset
from rtpose_inference.runtime import export
from support.manual import python_blocks


def untrained(name, size, changes, small_bag, channels):
    config = preset(name, size).changed(changes).model
    radar = api.open_source(small_bag).info.radar
    card = ModelCard(
        version=1, config=config, radar=radar, channels=channels, steps=0, simulated_only=True, trained_on=()
    )
    path = Path("model.safetensors")
    save_model(path, card, config.build(channels))
    return path


def test_the_manuals_examples_run_and_onnx_finds_the_people_that_are_there(rtpose):
    assert "within 0.0" in rtpose("export", "onnx", "demo", "--out", "demo.onnx").err
    assert "--force" in rtpose.refuses("export", "onnx", "demo", "--out", "demo.onnx")
    assert b"rtpose_inference" not in Path("demo.onnx").read_bytes()
    assert "lag, Doppler, z, y and x" in onnx.load("demo.onnx").doc_string
    names = {}
    exec("\n".join(python_blocks("python.md")), names)
    truth = sorted(person.joints[0].tolist() for person in names["truth"].people)
    assert sorted(names["pelvises"].tolist()) == [pytest.approx(pelvis, abs=0.2) for pelvis in truth]


def test_a_volume_network_exports_with_its_trilinear_resizing(rtpose, small_bag):
    grid = {"z": {"count": 5}, "y": {"start_m": -4, "step_m": 1, "count": 9}, "x": {"step_m": 1, "count": 8}}
    network = {"branches": [8, 8], "neck": 8, "voxel_head": {"width": 8, "blocks": 1}}
    model = untrained("joint-heatmaps", "paper", {"grid": grid, "network": network}, small_bag, channels=8)
    rtpose("export", "onnx", model, "--out", "model.onnx")
    assert "Resize" in {node.op_type for node in onnx.load("model.onnx").graph.node}


def test_a_graph_that_disagrees_with_torch_is_never_written(rtpose, small_bag, monkeypatch):
    model = untrained("mm-pose", "realtime", {"network": {"side": 4, "convolutions": [8], "dense": [8]}}, small_bag, 9)
    rtpose("export", "onnx", model, "--out", "right.onnx")
    forward = export._Graph.forward

    def two_millimetres_off(self, values):
        scores, joints = forward(self, values)
        return scores, joints + 0.002

    monkeypatch.setattr(export._Graph, "forward", two_millimetres_off)
    assert "was not written" in rtpose.refuses("export", "onnx", model, "--out", "wrong.onnx")


def test_onnx_runtime_is_imported_only_after_its_telemetry_is_off():
    check = (
        "import os, sys, rtpose_inference.runtime.export;"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    )
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "true"}
    assert subprocess.check_output([sys.executable, "-c", check], env=environment, text=True) == "1 False\n"


def test_a_models_card_and_the_presets_are_read_without_torch():
    check = (
        "import sys; from rtpose_inference.models import card, presets;"
        "card.read_card('demo'); [presets.preset(name) for name in presets.preset_names('realtime')];"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"


def test_the_api_refuses_as_the_commands_do(small_bag):
    with pytest.raises(api.InputError, match=r"frame 10 of .* is not among 0 to 9"):
        api.tensors(api.open_source(small_bag), frames=[10])
    with pytest.raises(api.InputError, match="unknown key peple"):
        api.open_source("sim", peple=2)
