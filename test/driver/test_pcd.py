import numpy as np
import pytest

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
