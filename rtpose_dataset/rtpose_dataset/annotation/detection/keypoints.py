"""2D keypoints in COCO's form, and our joints from them."""

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import Joint

COCO_JOINTS = 17
MOST_PEOPLE = 12
EARS, FACE = [3, 4], [0, 1, 2, 3, 4]
FROM_COCO = {
    Joint.LEFT_SHOULDER: 5, Joint.RIGHT_SHOULDER: 6, Joint.LEFT_ELBOW: 7, Joint.RIGHT_ELBOW: 8,
    Joint.LEFT_WRIST: 9, Joint.RIGHT_WRIST: 10, Joint.LEFT_HIP: 11, Joint.RIGHT_HIP: 12,
    Joint.LEFT_KNEE: 13, Joint.RIGHT_KNEE: 14, Joint.LEFT_ANKLE: 15, Joint.RIGHT_ANKLE: 16,
}  # fmt: skip
LEAST_CONFIDENCE, LEAST_JOINTS = 0.15, 4
FACE_WEIGHT = 0.4
"""The middle of whatever else shows of the face is only near the point between the ears."""

Coco = Float64[np.ndarray, "17 x_y_confidence=3"]
Keypoints = dict[int, list[Coco]]
"""One camera's, by radar frame."""


def our_joints(coco: Coco) -> Float64[np.ndarray, "15 x_y_confidence=3"]:
    """A confidence of 0 is unseen. The pelvis and the thorax always are, and follow from the hips and shoulders."""
    coco = np.column_stack([coco[:, :2], np.where(coco[:, 2] >= LEAST_CONFIDENCE, np.minimum(coco[:, 2], 1), 0)])
    joints = np.zeros((len(Joint), 3))
    joints[list(FROM_COCO)] = coco[list(FROM_COCO.values())]
    if coco[EARS, 2].all():
        joints[Joint.HEAD] = coco[EARS].mean(axis=0)
    elif len(face := coco[FACE][coco[FACE, 2] > 0]):
        joints[Joint.HEAD] = face.mean(axis=0) * [1, 1, FACE_WEIGHT]
    return joints * (joints[:, 2:] > 0)
