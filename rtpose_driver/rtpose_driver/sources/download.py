"""The old place of these names."""

from rtpose_driver.sources.stored.download import is_sequence as is_sequence
from rtpose_driver.sources.stored.download import sequence_folders as sequence_folders
