from rtpose_core.labels.label_file import *  # noqa: F403
