"""Arrays that a network needs and does not learn."""

import numpy as np
import torch
from torch import nn


def keep_constants(module: nn.Module, **arrays: np.ndarray) -> None:
    """Makes each array a float32 attribute that follows the module to its device, and stays out of its file."""
    for name, array in arrays.items():
        module.register_buffer(name, torch.from_numpy(np.array(array, np.float32)), persistent=False)
