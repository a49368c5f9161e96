"""The old place of rtpose_dataset.annotation.detection.keypoints."""

from rtpose_dataset.annotation.detection.keypoints import Keypoints as Keypoints
from rtpose_dataset.annotation.detection.keypoints import our_joints as our_joints
