"""Loading and decoding, with tiny untrained models in the default models' architectures."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rtpose_core.errors import InputError
from rtpose_dataset.annotation.detection.detector import Detector
from rtpose_dataset.annotation.detection.keypoints import MAX_PEOPLE
from rtpose_dataset.annotation.recording import Recording
from rtpose_driver.sources.opening import SourceSpec

transformers = pytest.importorskip("transformers")


def save_person_model(folder, names=("cat", "person")):
    backbone = transformers.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4], layer_type="basic"
    )
    sizes = dict.fromkeys(["encoder_hidden_dim", "encoder_ffn_dim", "d_model", "decoder_ffn_dim"], 16)
    config = transformers.RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=[8] * 3,
        decoder_in_channels=[16] * 3,
        decoder_layers=1,
        num_queries=20,
        id2label=dict(enumerate(names)),
        **sizes,
    )
    model = transformers.RTDetrForObjectDetection(config)
    with torch.no_grad():
        model.model.decoder.class_embed[-1].bias[:] = torch.tensor([-9.0, 9.0])
    model.save_pretrained(folder)
    transformers.RTDetrImageProcessor(size={"height": 64, "width": 64}).save_pretrained(folder)


def save_pose_model(folder, joints=17, experts=1):
    backbone = transformers.VitPoseBackboneConfig(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        out_indices=[1],
        num_experts=experts,
        part_features=4,
    )
    config = transformers.VitPoseConfig(backbone_config=backbone, num_labels=joints)
    transformers.VitPoseForPoseEstimation(config).save_pretrained(folder)
    transformers.VitPoseImageProcessor().save_pretrained(folder)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    torch.manual_seed(0)
    save_person_model(folder / "person")
    save_person_model(folder / "pets", ("cat", "dog"))
    save_pose_model(folder / "pose")
    save_pose_model(folder / "experts", experts=2)
    save_pose_model(folder / "hand", joints=21)
    weights = shutil.copytree(folder / "pose", folder / "cut") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:500])
    shutil.copy(folder / "person" / "model.safetensors", shutil.copytree(folder / "pose", folder / "mixed"))
    (folder / "empty").mkdir()
    (folder / "text.tflite").write_text("not a model")
    return folder


def detector(models, person="person", pose="pose"):
    return Detector(str(models / person), str(models / pose), "cpu")


@pytest.mark.parametrize("pose", ["pose", "experts"])
def test_each_person_gets_cocos_17_keypoints(models, pose):
    people = detector(models, pose=pose)(np.zeros((90, 120, 3), np.uint8))
    assert np.shape(people) == (MAX_PEOPLE, 17, 3)
    assert np.isfinite(people).all()


def test_keypoints_come_back_in_the_pictures_own_pixels(models, monkeypatch):
    """The networks answer with a known box, and with the red of the crop as every joint's heatmap."""
    box = SimpleNamespace(logits=torch.tensor([[[-9.0, 9.0]]]), pred_boxes=torch.tensor([[[0.7, 0.5, 0.2, 0.6]]]))

    def redness(_, pixel_values, dataset_index):
        red = pixel_values[:, :1] - pixel_values[:, :1].min()
        small = torch.nn.functional.interpolate(red, (64, 48), mode="bilinear", align_corners=True)
        return SimpleNamespace(heatmaps=small.repeat(1, 17, 1, 1))

    monkeypatch.setattr(transformers.RTDetrForObjectDetection, "forward", lambda _, **inputs: box)
    monkeypatch.setattr(transformers.VitPoseForPoseEstimation, "forward", redness)
    rows, columns = np.mgrid[:300, :500]
    picture = np.zeros((300, 500, 3), np.uint8)
    picture[..., 0] = 255 * np.exp(-((columns - 370) ** 2 + (rows - 100) ** 2) / 100)
    (person,) = detector(models)(picture)
    assert np.abs(person[:, :2] - [370, 100]).max() < 1
    box.logits = -box.logits  # a cat
    assert detector(models)(picture) == []


def test_a_recordings_images_reach_the_models_as_rgb(models, small_rig, monkeypatch):
    source = SourceSpec(rig=str(small_rig), scene={"seconds": 0.2}).open()
    monkeypatch.setattr(Detector, "__call__", lambda _, picture: [picture])
    recording = Recording(source)
    found = detector(models).keypoints(recording)
    reading = recording.frames[1]["right"].reading
    message = reading.build(reading.header)
    assert {side: list(frames) for side, frames in found.items()} == {"left": [0, 1], "right": [0, 1]}
    assert (message.encoding, bytes(message.data)) == ("rgb8", found["right"][1][0].tobytes())


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ({"pose": "empty"}, "--pose-model .*empty cannot be loaded.*--left-keypoints"),
        ({"pose": "cut"}, "--pose-model .*cut cannot be loaded"),
        ({"pose": "mixed"}, "another kind of model"),
        ({"pose": "hand"}, "21 joints"),
        ({"pose": "text.tflite"}, "not a model that OpenCV can read"),
        ({"person": "pose"}, "--person-model .*pose cannot be loaded"),
        ({"person": "pets"}, "no class named person"),
    ],
)
def test_a_model_that_cannot_serve_is_refused(models, names, cause):
    with pytest.raises(InputError, match=cause):
        detector(models, **names)
