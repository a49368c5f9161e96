"""The old place of rtpose_dataset.annotation.detection.keypoint_file."""

from rtpose_dataset.annotation.detection.keypoint_file import read_keypoints as read_keypoints
