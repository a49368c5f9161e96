"""Network input from frames that a test has made up."""

import numpy as np

from rtpose_inference.encodings.history import History

NO_POINTS = np.zeros((0, 256, 5), np.float16)


def tensor_history(tensors):
    return History(tensors, NO_POINTS, np.zeros(0, bool))


def network_input(config, histories, channels):
    return config.build_encoding(channels).batch(histories)
