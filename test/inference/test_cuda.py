"""What only a GPU can check. The CPU is the reference."""

import json

import numpy as np
import pytest
import torch

from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.models.card import DEMO, ModelCard
from rtpose_inference.models.model_file import save_model
from rtpose_inference.models.presets import SIZES
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_processing.processor import Processor

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(scope="module")
def source():
    return SourceSpec(scene=SceneOptions(seconds=0.4, people=2, seed=1)).open()


@torch.inference_mode()
def test_the_accelerated_layers_give_the_same_outputs():
    torch.manual_seed(0)
    network = SIZES["paper"].build(32)
    tensor = torch.rand(1, 32, 10, 9, 17)
    wanted = network(tensor)
    network.cuda().accelerate(bfloat16=False)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        torch.testing.assert_close(network(tensor.cuda()), wanted, rtol=1e-3, atol=1e-3, check_device=False)


def test_the_demo_model_finds_the_same_people(source):
    def last_joints(device):
        *_, estimate = Pipeline(source.info, DEMO, device).estimates(source)
        return [person.joints for person in estimate.people]

    on_cpu = last_joints("cpu")
    assert len(on_cpu) == 2
    np.testing.assert_allclose(last_joints("cuda"), on_cpu, atol=5e-3)


def test_replaying_gives_each_frame_its_own_result_by_either_route(source, tmp_path):
    config = SIZES["paper"].model
    model = tmp_path / "paper.safetensors"
    card = ModelCard(
        version=1, config=config, radar=source.info.radar, channels=32, steps=0, simulated_only=True, trained_on=()
    )
    save_model(model, card, config.build(32))
    pipeline = Pipeline(source.info, model, "cuda")
    process = Processor(source.info, config.grid, "cuda")
    frames = list(source.complete_frames())
    tensors = [process(frame).tensor for frame in frames]
    replayed = [pipeline.estimator.detections(pipeline.processor(frame).tensor, 0)[0].score for frame in frames]
    fresh = [Estimator(model, "cuda").detections(tensor, 0)[0].score for tensor in tensors]
    assert len(set(fresh)) > 1
    assert replayed == pytest.approx(fresh, abs=5e-3)


def test_a_run_begun_on_a_gpu_resumes_there_and_scores_on_the_cpu(rtpose):
    rtpose("convert", "sim", "set", "--seconds", 0.4)
    rtpose("train", "set", "--out", "run", "--steps", 30, "--device", "cuda")
    assert "Resuming at step 30" in rtpose("train", "set", "--out", "run", "--steps", 150, "--resume").err
    assert json.loads(rtpose("evaluate", "set", "--model", "run", "--device", "cpu", "--json").out)["recall"] == 1
