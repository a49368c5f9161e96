"""Matrix products for a frame's small arrays."""

import numpy as np


def small_product(matrix: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`matrix @ other`, without BLAS. Its threads would wake, and then spin on a whole core until the next frame."""
    return np.einsum("ij,j...->i...", matrix, other)
