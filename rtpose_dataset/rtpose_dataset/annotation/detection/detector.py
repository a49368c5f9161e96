"""2D keypoints from pretrained models: a person detector, and then a pose model on each person."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from jaxtyping import Complex128, Float64, UInt8
from safetensors import SafetensorError

from rtpose_core.compute.devices import AUTO, device_name
from rtpose_core.errors import InputError
from rtpose_core.progress import with_progress
from rtpose_dataset.annotation.detection.keypoints import COCO_JOINTS, MAX_PEOPLE, CocoPose, Keypoints
from rtpose_dataset.annotation.recording import Recording

PERSON_MODEL = "PekingU/rtdetr_r50vd_coco_o365"
POSE_MODEL = "usyd-community/vitpose-base-simple"
MIN_PERSON_SCORE = 0.5
OTHER_WAYS = "Name a folder that holds the model, or pass --left-keypoints and --right-keypoints from another tool"

BLAZE_CROP_PX = 256
BLAZE_CROP_MARGIN = 1.25
BLAZE_AS_COCO = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
# Two extra landmarks give the centre and the top of the crop that the model would like.
BLAZE_CENTRE = 33
BLAZE_TOP = 34

Picture = UInt8[np.ndarray, "row column rgb"]
Boxes = Float64[np.ndarray, "person left_top_width_height=4"]


class Detector:
    """Finds the people in a picture, and COCO's keypoints of each."""

    def __init__(self, person_model: str = PERSON_MODEL, pose_model: str = POSE_MODEL, device: str = AUTO) -> None:
        """Each is a name on the Hugging Face hub, or a folder. The pose model may also be BlazePose's .tflite file."""
        self._device = device_name(device)
        self._pose_model: _BlazePose | _VitPose
        if pose_model.lower().endswith(".tflite"):
            self._pose_model = _BlazePose(Path(pose_model))
        else:
            self._pose_model = _VitPose(pose_model, self._device)
        self._processor, self._model = _load(
            "--person-model", person_model, "AutoModelForObjectDetection", self._device
        )
        class_names = self._model.config.id2label
        self._person_classes = [index for index, name in class_names.items() if name.lower() == "person"]
        if not self._person_classes:
            raise InputError(f"--person-model {person_model} has no class named person")

    def keypoints(self, recording: Recording) -> dict[str, Keypoints]:
        """The keypoints of each camera. Only one image is in memory at a time."""
        found: dict[str, Keypoints] = {side: {} for side in recording.sides}
        for number, frame in enumerate(with_progress(recording.frames, "2D keypoints")):
            for side in found:
                if side in frame:
                    picture = np.ascontiguousarray(frame[side].pixels()[..., ::-1])  # from BGR to RGB
                    found[side][number] = list(self(picture))
        return found

    @torch.inference_mode()
    def __call__(self, picture: Picture) -> Sequence[CocoPose]:
        boxes = self._person_boxes(picture)
        return self._pose_model(picture, boxes) if len(boxes) else []

    def _person_boxes(self, picture: Picture) -> Boxes:
        """The likeliest come first."""
        outputs = self._model(**self._processor(images=picture, return_tensors="pt").to(self._device))
        (found,) = self._processor.post_process_object_detection(outputs, MIN_PERSON_SCORE, [picture.shape[:2]])
        scores = found["scores"].cpu().numpy()
        classes = found["labels"].cpu().numpy()
        people = [index for index in np.argsort(-scores) if classes[index] in self._person_classes]
        left, top, right, bottom = found["boxes"].cpu().numpy()[people[:MAX_PEOPLE]].astype(float).T
        return np.column_stack([left, top, right - left, bottom - top])


def _load(option: str, name: str, model_class: str, device: str) -> tuple[Any, Any]:
    """A model's image processor, and the model. They have no static types, since transformers is optional."""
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
        one_line = " ".join(str(error).split())
        first_sentence = one_line.split(". ")[0].rstrip(".")
        raise InputError(f"{option} {name} cannot be loaded: {first_sentence}. {OTHER_WAYS}") from None
    # transformers fills what a file lacks with random numbers.
    missing = sorted(report["missing_keys"])
    if missing:
        raise InputError(f"{option} {name} is another kind of model: it lacks the weights {missing[0]}. {OTHER_WAYS}")
    return processor, model.to(device).eval()


class _VitPose:
    """A pose model that gives a heatmap for each joint, as HRNet does."""

    def __init__(self, name: str, device: str) -> None:
        self._processor, self._model = _load("--pose-model", name, "VitPoseForPoseEstimation", device)
        self._device = device
        joint_count = self._model.config.num_labels
        if joint_count != COCO_JOINTS:
            raise InputError(f"--pose-model {name} has {joint_count} joints, not COCO's {COCO_JOINTS}")

    def __call__(self, picture: Picture, boxes: Boxes) -> Sequence[CocoPose]:
        inputs = self._processor(picture, boxes=[boxes], return_tensors="pt").to(self._device)
        # ViTPose+ has an expert for each dataset, and COCO's is the first.
        outputs = self._model(**inputs, dataset_index=torch.zeros(len(boxes), dtype=torch.long, device=self._device))
        (people,) = self._processor.post_process_pose_estimation(outputs, boxes=[boxes])
        return [np.column_stack([person["keypoints"].cpu(), person["scores"].cpu()]).astype(float) for person in people]


class _BlazePose:
    """MediaPipe's landmark model, which is less exact and far lighter. It needs an upright body, centred on its hips.

    Pixels are complex numbers here, column + i row, so that one product rotates and scales a crop.
    """

    def __init__(self, path: Path) -> None:
        try:
            self._network = cv2.dnn.readNetFromTFLite(str(path))
        except cv2.error as error:
            raise InputError(f"--pose-model {path} is not a model that OpenCV can read: {error.err}") from None

    def __call__(self, picture: Picture, boxes: Boxes) -> Sequence[CocoPose]:
        people = []
        for left, top, width, height in boxes:
            box_centre = complex(left + width / 2, top + height / 2)
            rough, _ = self._landmarks(picture, box_centre, up=-0.5j * max(width, height))
            centre = rough[BLAZE_CENTRE]
            pixels, confidence = self._landmarks(picture, centre, up=rough[BLAZE_TOP] - centre)
            people.append(np.column_stack([pixels.real, pixels.imag, confidence])[BLAZE_AS_COCO])
        return people

    def _landmarks(
        self, picture: Picture, centre: complex, up: complex
    ) -> tuple[Complex128[np.ndarray, " landmark"], Float64[np.ndarray, " landmark"]]:
        """The landmarks' pixels and confidences, in a crop around `centre`. `up` leads from there to the body's top."""
        crop_pixel = 2j * up * BLAZE_CROP_MARGIN / BLAZE_CROP_PX  # one step to the right in the crop
        corner = centre - crop_pixel * (1 + 1j) * BLAZE_CROP_PX / 2
        to_picture = np.array(
            [[crop_pixel.real, -crop_pixel.imag, corner.real], [crop_pixel.imag, crop_pixel.real, corner.imag]]
        )
        size = (BLAZE_CROP_PX, BLAZE_CROP_PX)
        crop = cv2.warpAffine(picture, to_picture, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        self._network.setInput(cv2.dnn.blobFromImage(crop, 1 / 255))
        landmarks, presence = self._network.forward(["Identity", "Identity_1"])
        x, y, _, visibility_logits, _ = landmarks.reshape(-1, 5).T.astype(float)
        confidence = presence.item() / (1 + np.exp(-visibility_logits))
        return corner + crop_pixel * (x + 1j * y), confidence
