from rtpose_core.labels.pairing import *  # noqa: F403
