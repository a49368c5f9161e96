"""Our reader of a dataset's arrays, against what Zarr has written."""

import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_dataset.store.arrays import create_array, read_rows


@pytest.mark.parametrize("seed", range(12))
def test_any_rows_come_back_as_they_were_written(tmp_path, seed):
    rng = np.random.default_rng(seed)
    dtype = [np.float16, np.int32, np.int64, np.float32][seed % 4]
    row_shape = [(), (5,), (15, 3)][seed % 3]
    rows_per_chunk = int(rng.choice([700, 2**12, 2**15]))
    length = int(rng.integers(0, 3 * rows_per_chunk))
    # Blosc stores noise as it is, and packs small numbers in blocks.
    most = 256 if seed < 6 else 3
    data = rng.integers(0, most, (length, *row_shape, np.dtype(dtype).itemsize), np.uint8).view(dtype)[..., 0]
    create_array(tmp_path, data, rows_per_chunk)
    for first, end in [(0, length), (length, length), *np.sort(rng.integers(0, length + 1, (8, 2))).tolist()]:
        found = read_rows(tmp_path, dtype, row_shape, length, slice(first, end))
        assert found.shape == data[first:end].shape
        assert found.tobytes() == data[first:end].tobytes()


def test_one_wrong_bit_anywhere_in_a_chunk_is_noticed(tmp_path):
    create_array(tmp_path, np.arange(20, dtype=np.int32), rows_per_chunk=2**15)
    chunk = tmp_path / "c" / "0"
    whole = chunk.read_bytes()
    for place in range(len(whole)):
        chunk.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(InputError, match="does not match its checksum"):
            read_rows(tmp_path, np.int32, (), 20)
