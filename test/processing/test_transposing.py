"""The tiled transpose, against NumPy's."""

import numpy as np
import pytest

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_processing.spectra.transposing import transpose


@pytest.fixture(scope="module")
def compiled():
    return leaf_kernel(transpose.py_func)


@pytest.mark.parametrize(("rows", "columns"), [(64, 256), (8, 8), (4, 16), (61, 225), (255, 7), (9, 96)])
def test_any_size_is_transposed_and_the_padding_is_left_alone(compiled, rows, columns):
    source = np.random.default_rng(0).normal(size=(rows, 2 * (columns + 8))).astype(np.float32).view(np.complex64)
    target = np.zeros((columns + 9, rows), np.complex64)
    compiled(source, target, columns)
    assert np.array_equal(target[:columns], source[:, :columns].T)
    assert not target[columns:].any()
