"""2D keypoints from pretrained models: a person detector, and then a pose model on each person."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
import torch
from jaxtyping import Float64, UInt8
from safetensors import SafetensorError

from rtpose_core.compute.devices import AUTO, device_name
from rtpose_core.errors import InputError
from rtpose_core.progress import tracked
from rtpose_dataset.annotation.detection.keypoints import COCO_JOINTS, MOST_PEOPLE, Coco, Keypoints
from rtpose_dataset.annotation.recording import Recording

PERSON_MODEL, POSE_MODEL = "PekingU/rtdetr_r50vd_coco_o365", "usyd-community/vitpose-base-simple"
LEAST_PERSON_SCORE = 0.5
OTHER_WAYS = "Name a folder that holds the model, or pass --left-keypoints and --right-keypoints from another tool"
CROP_PX, CROP_MARGIN = 256, 1.25
BLAZE_AS_COCO, BLAZE_CENTRE, BLAZE_TOP = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28], 33, 34

Picture = UInt8[np.ndarray, "row column rgb"]
Boxes = Float64[np.ndarray, "person left_top_width_height=4"]


class _PoseModel(Protocol):
    def __call__(self, picture: Picture, boxes: Boxes) -> Sequence[Coco]: ...


class Detector:
    def __init__(self, person_model: str = PERSON_MODEL, pose_model: str = POSE_MODEL, device: str = AUTO) -> None:
        """Each is a name on the Hugging Face hub, or a folder. The pose model may also be BlazePose's .tflite file."""
        self._device = device_name(device)
        is_blaze = pose_model.lower().endswith(".tflite")
        self._pose: _PoseModel = _BlazePose(Path(pose_model)) if is_blaze else _VitPose(pose_model, self._device)
        self._processor, self._model = _loaded(
            "--person-model", person_model, "AutoModelForObjectDetection", self._device
        )
        self._people = [index for index, name in self._model.config.id2label.items() if name.lower() == "person"]
        if not self._people:
            raise InputError(f"--person-model {person_model} has no class named person")

    def keypoints(self, recording: Recording) -> dict[str, Keypoints]:
        """By camera. One image is in memory at a time."""
        found = {side: Keypoints() for side in recording.sides}
        for number, frame in enumerate(tracked(recording.frames, "2D keypoints")):
            for side in found.keys() & frame.keys():
                found[side][number] = list(self(np.ascontiguousarray(frame[side].pixels()[..., ::-1])))
        return found

    @torch.inference_mode()
    def __call__(self, picture: Picture) -> Sequence[Coco]:
        outputs = self._model(**self._processor(images=picture, return_tensors="pt").to(self._device))
        (found,) = self._processor.post_process_object_detection(outputs, LEAST_PERSON_SCORE, [picture.shape[:2]])
        scores, labels, corners = (found[key].cpu().numpy() for key in ("scores", "labels", "boxes"))
        corners = corners[[i for i in np.argsort(-scores) if labels[i] in self._people][:MOST_PEOPLE]].astype(float)
        return self._pose(picture, np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])) if len(corners) else []


def _loaded(option: str, name: str, model_class: str, device: str) -> tuple[Any, Any]:
    """A model's image processor, and the model."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        model, report = getattr(transformers, model_class).from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        reason = " ".join(str(error).split()).split(". ")[0].rstrip(".")
        raise InputError(f"{option} {name} cannot be loaded: {reason}. {OTHER_WAYS}") from None
    # transformers fills what a file lacks with random numbers.
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{option} {name} is another kind of model: it lacks the weights {missing[0]}. {OTHER_WAYS}")
    return processor, model.to(device).eval()


class _VitPose:
    """A heatmap for each joint, as in HRNet."""

    def __init__(self, name: str, device: str) -> None:
        self._processor, self._model = _loaded("--pose-model", name, "VitPoseForPoseEstimation", device)
        self._device = device
        if (count := self._model.config.num_labels) != COCO_JOINTS:
            raise InputError(f"--pose-model {name} has {count} joints, not COCO's {COCO_JOINTS}")

    def __call__(self, picture: Picture, boxes: Boxes) -> Sequence[Coco]:
        inputs = self._processor(picture, boxes=[boxes], return_tensors="pt").to(self._device)
        # ViTPose+ has an expert for each dataset, and COCO's is the first.
        outputs = self._model(**inputs, dataset_index=torch.zeros(len(boxes), dtype=torch.long, device=self._device))
        (people,) = self._processor.post_process_pose_estimation(outputs, boxes=[boxes])
        return [np.column_stack([person["keypoints"].cpu(), person["scores"].cpu()]).astype(float) for person in people]


class _BlazePose:
    """MediaPipe's landmark model: less exact, and far lighter. It wants an upright body, centred on its hips."""

    def __init__(self, path: Path) -> None:
        try:
            self._network = cv2.dnn.readNetFromTFLite(str(path))
        except cv2.error as error:
            raise InputError(f"--pose-model {path} is not a model that OpenCV can read: {error.err}") from None

    def __call__(self, picture: Picture, boxes: Boxes) -> Sequence[Coco]:
        people = []
        for left, top, width, height in boxes:
            centre, up = complex(left + width / 2, top + height / 2), -0.5j * max(width, height)
            for _ in range(2):  # its own two extra landmarks say where it should have looked
                places, visible = self._landmarks(picture, centre, up)
                centre, up = places[BLAZE_CENTRE], places[BLAZE_TOP] - places[BLAZE_CENTRE]
            people.append(np.column_stack([places.real, places.imag, visible])[BLAZE_AS_COCO])
        return people

    def _landmarks(self, picture: Picture, centre: complex, up: complex) -> tuple[np.ndarray, np.ndarray]:
        step = 2j * up * CROP_MARGIN / CROP_PX
        corner = centre - step * (1 + 1j) * CROP_PX / 2
        matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
        crop = cv2.warpAffine(picture, matrix, (CROP_PX, CROP_PX), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        self._network.setInput(cv2.dnn.blobFromImage(crop, 1 / 255))
        landmarks, present = self._network.forward(["Identity", "Identity_1"])
        x, y, _, visible, _ = landmarks.reshape(-1, 5).T.astype(float)
        return corner + step * (x + 1j * y), present.item() / (1 + np.exp(-visible))
