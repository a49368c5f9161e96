"""The old place of rtpose_dataset.annotation.editing.label_store."""

from rtpose_dataset.annotation.editing.label_store import LabelStore as LabelStore
