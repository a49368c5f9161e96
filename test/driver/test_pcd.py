import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtpose_core.errors import InputError
from rtpose_driver.pcd import read_pcd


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


@given(
    st.sampled_from(["ascii", "binary", "binary_compressed"]), st.integers(0, 2500), st.binary(min_size=1, max_size=8)
)
def test_a_damaged_cloud_is_refused_or_read_never_a_crash(data, tmp_path, name, at, junk):
    whole = (data / "lidar" / f"{name}.pcd").read_bytes()
    (tmp_path / "cloud.pcd").write_bytes(whole[:at] + junk + whole[at + len(junk) :])
    try:
        cloud = read_pcd(tmp_path / "cloud.pcd")
    except InputError:
        return
    assert cloud.shape[1] == 4
    assert len(cloud) <= 213
