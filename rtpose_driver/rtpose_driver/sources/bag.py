"""The old place of these names."""

from rtpose_driver.metadata import bag_metadata as bag_metadata
