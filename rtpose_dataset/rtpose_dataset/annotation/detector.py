"""The old place of rtpose_dataset.annotation.detection.detector."""

from rtpose_dataset.annotation.detection.detector import Detector as Detector
