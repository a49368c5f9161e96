import struct

import numpy as np
import pytest

from rtpose_core.errors import InputError
from rtpose_driver.readers.pcd import read_pcd


def test_the_three_encodings_give_the_same_cloud(data):
    plain, binary, compressed = (
        read_pcd(data / "lidar" / f"{name}.pcd") for name in ("ascii", "binary", "binary_compressed")
    )
    assert plain.shape == (213, 4)
    assert plain[0] == pytest.approx([0.93773, 0.33763, 0, 0])
    np.testing.assert_allclose(binary, plain, atol=1e-6)
    np.testing.assert_array_equal(compressed, binary)


def test_a_livox_cloud_with_width_zero_is_counted_by_its_points(data):
    assert len(read_pcd(data / "lidar" / "mlcc_scene2_1_10.pcd")) == 240_887


def write_compressed(path, points, packed):
    header = f"FIELDS x y z\nSIZE 1 1 1\nTYPE U U U\nPOINTS {points}\nDATA binary_compressed\n"
    path.write_bytes(header.encode() + struct.pack("<II", len(packed), 3 * points) + packed)
    return path


def test_a_compressed_cloud_may_be_empty_or_have_one_point(tmp_path):
    assert read_pcd(write_compressed(tmp_path / "a.pcd", 0, b"")).shape == (0, 4)
    assert read_pcd(write_compressed(tmp_path / "a.pcd", 1, bytes([2, 7, 8, 9]))).tolist() == [[7, 8, 9, 0]]


@pytest.mark.parametrize(
    "packed",
    [b"", bytes([1, 7, 8]), bytes([3, 7, 8, 9, 10]), bytes([32, 5])],
    ids=["empty", "too short", "too long", "refers to before its start"],
)
def test_compressed_data_that_does_not_give_exactly_its_points_is_refused(tmp_path, packed):
    with pytest.raises(InputError, match="compressed data is broken"):
        read_pcd(write_compressed(tmp_path / "a.pcd", 1, packed))
