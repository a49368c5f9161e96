"""The old place of rtpose_dataset.annotation.detection.image_export."""

from rtpose_dataset.annotation.detection.image_export import check_folder as check_folder
from rtpose_dataset.annotation.detection.image_export import write_images as write_images
