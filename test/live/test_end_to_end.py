import json
from pathlib import Path

import numpy as np
import torch

from rtpose_core import topics
from rtpose_core.messages.headers import read_header
from rtpose_core.messages.skeletons import read_labels
from rtpose_core.messages.tensors import read_tensor
from rtpose_core.messages.typestore import deserialized
from rtpose_dataset.store.dataset import read_dataset
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.models.presets import SIZES
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import Pipeline
from rtpose_inference.training.samples import Samples


def test_simulate_record_convert_train_evaluate_and_run_live(graph, rtpose, small_rig):
    rtpose("simulate", "simulated", "--rig", small_rig, "--seconds", 0.8, "--seed", 3)
    graph.ended(graph.bringup("--source", "simulated", "--grid", "crop", "--record", "recorded"))
    rtpose("convert", "recorded", "dataset")
    Path("config.yaml").write_text("schedule: {augment: false, batch: 2}")
    rtpose("train", "dataset", "--out", "run", "--steps", 80, "--config", "config.yaml")
    scores = json.loads(rtpose("evaluate", "simulated", "--model", "run", "--json").out)
    assert (scores["recall"], scores["frames"], scores["training_sequences"]) == (1, 8, 1)
    rtpose("infer", "recorded", "--model", "run", "--out", "offline.jsonl")

    graph.listen(topics.SPARSE_TENSOR, topics.SKELETONS, topics.CLOCK)
    Path("params.yaml").write_text("/**: {ros__parameters: {wait_for_subscribers: 1, rate: 0.4}}")
    graph.ended(graph.bringup("--source", "recorded", "--model", "run", "--clock", "--params", "params.yaml"))
    graph.until(lambda: len(graph.heard[topics.SPARSE_TENSOR]) == len(graph.heard[topics.SKELETONS]) == 8)

    offline = [json.loads(line) for line in Path("offline.jsonl").read_text().splitlines()]
    for message, line in zip(graph.heard[topics.SKELETONS], offline, strict=True):
        assert read_header(message).stamp_ns / 1e9 == line["stamp"]
        (person,) = read_labels(message, "skeletons").people
        np.testing.assert_allclose(person.joints, line["people"][0]["joints"], atol=1e-3)
    clock = [message.clock.sec + message.clock.nanosec / 1e9 for message in graph.heard[topics.CLOCK]]
    assert clock == sorted(clock)
    assert offline[0]["stamp"] <= clock[0] < offline[-1]["stamp"] <= clock[-1] < offline[-1]["stamp"] + 0.1

    from rclpy.serialization import serialize_message

    # For each frame, the network gets the same input live, offline and in training.
    config = SIZES["realtime"]
    source = SourceSpec(location="recorded").open()
    live = Estimator("run")
    pipeline = Pipeline(source.info, "run")
    (stored,) = read_dataset(Path("dataset"), config.grid)
    samples = Samples([stored], config, Path())
    for number, message in enumerate(graph.heard[topics.SPARSE_TENSOR]):
        training_input = live.encoding.batch([samples[number].history])
        assert len(training_input.value) > 100
        tensors = (
            read_tensor(deserialized(serialize_message(message), topics.SPARSE_TENSOR)),
            pipeline.processor(source.adc(number)).tensor,
        )
        assert stored.points()[number].any()
        np.testing.assert_array_equal([tensor.points for tensor in tensors], [stored.points()[number]] * 2)
        for estimator, tensor in zip((live, pipeline.estimator), tensors, strict=True):
            torch.testing.assert_close(estimator.network_input(tensor), training_input, rtol=0, atol=0)
