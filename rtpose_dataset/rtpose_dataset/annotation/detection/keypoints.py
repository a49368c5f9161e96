"""2D keypoints in COCO's form, and our joints from them."""

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import Joint

COCO_NAMES = (
    "nose", "left_eye", "right_eye", "left_ear", "right_ear", "left_shoulder", "right_shoulder", "left_elbow",
    "right_elbow", "left_wrist", "right_wrist", "left_hip", "right_hip", "left_knee", "right_knee", "left_ankle",
    "right_ankle",
)  # fmt: skip
COCO_JOINTS = len(COCO_NAMES)
COCO_FACE = [0, 1, 2, 3, 4]
COCO_EARS = [3, 4]
COCO_INDICES = {joint: COCO_NAMES.index(joint.name.lower()) for joint in Joint if joint.name.lower() in COCO_NAMES}
"""For each of our joints that COCO has too, its index there."""

MAX_PEOPLE = 12
MIN_CONFIDENCE = 0.15
FACE_WEIGHT = 0.4
"""Without both ears, the head is put in the middle of the rest of the face, with this share of its confidence."""

CocoPose = Float64[np.ndarray, "17 x_y_confidence=3"]
Keypoints = dict[int, list[CocoPose]]
"""The people in one camera's images, by radar frame."""


def our_joints(coco: CocoPose) -> Float64[np.ndarray, "15 x_y_confidence=3"]:
    """A joint that is not visible is all zeros. So are the pelvis and the thorax, which COCO does not have."""
    confidence = np.where(coco[:, 2] >= MIN_CONFIDENCE, np.minimum(coco[:, 2], 1), 0)
    coco = np.column_stack([coco[:, :2], confidence])
    joints = np.zeros((len(Joint), 3))
    for joint, index in COCO_INDICES.items():
        if confidence[index] > 0:
            joints[joint] = coco[index]
    visible_face = [index for index in COCO_FACE if confidence[index] > 0]
    if confidence[COCO_EARS].all():
        joints[Joint.HEAD] = coco[COCO_EARS].mean(axis=0)
    elif visible_face:
        joints[Joint.HEAD] = coco[visible_face].mean(axis=0) * [1, 1, FACE_WEIGHT]
    return joints
