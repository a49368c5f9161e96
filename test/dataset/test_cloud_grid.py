"""On the cloud grid, a frame's points are the same in memory, in a message, in a tensor file and in a dataset."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zarr

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import MAX_CLOUD_POINTS, Header, PointFrame, RadarPoints
from rtpose_core.frames.grid import CLOUD, Levelled
from rtpose_core.labels.label_file import label_line
from rtpose_core.messages.tensors import read_tensor, sparse_tensor_message
from rtpose_core.messages.typestore import deserialized, serialized_bytes
from rtpose_core.rig.radar import PointInfo, PointRadar
from rtpose_core.rig.transforms import Mount
from rtpose_dataset.store.dataset import foreign_files, read_dataset
from rtpose_driver.sources.opening import SourceSpec
from rtpose_processing.files import write_points
from rtpose_processing.processor import Processor
from support.people import labels, person

TILTED = Mount(xyz_m=(0, 0, 2), rpy_rad=(0, np.radians(30), 0))
LEVEL = Mount(xyz_m=(0, 0, 1))


def tensor_of(cloud, mount=LEVEL, grid=CLOUD):
    info = PointInfo(radar=PointRadar(frame_period_s=0.1, mount=mount, height_known=True))
    frame = PointFrame(Header(7), 3, RadarPoints.of_cloud(np.array(cloud, np.float32).reshape(-1, 6)))
    return Processor(info, grid)(frame).tensor


def body(count, x, *, velocity_mps=0.5, snr_db=20):
    return np.random.default_rng(count).normal(
        [x, 0, 0, velocity_mps, snr_db, 0.9], [0.1, 0.2, 0.4, 0, 2, 0.02], (count, 6)
    )


def received(tensor):
    return read_tensor(deserialized(serialized_bytes(sparse_tensor_message(tensor)), topics.SPARSE_TENSOR))


def test_points_are_levelled_and_keep_their_order_and_coherence_even_outside_the_grid():
    tensor = tensor_of([[2, 1, 0, 0, 15, 0.5], [np.nan, 0, 0, 1, 20, 1], [20, 0, 0, -1, 30, 1]], TILTED)
    assert tensor.cloud.dtype == np.float32
    np.testing.assert_allclose(tensor.cloud, [[3**0.5, 1, 1, 0, 15, 0.5], [300**0.5, 0, -8, -1, 30, 1]], atol=1e-5)


def test_its_picture_is_that_of_a_levelled_grid_which_has_no_cloud():
    levelled = CLOUD.model_copy(update={"recipe": Levelled(velocities_mps=CLOUD.recipe.velocities_mps)})
    expected = tensor_of(body(50, 11), grid=levelled)
    assert expected.cloud.shape == (0, 6)
    assert expected.values.max() > 1
    np.testing.assert_allclose(tensor_of(body(50, 11)).values, expected.values, atol=0.01)


@pytest.mark.parametrize(("near_db", "far_db"), [(50, 15), (15, 50)])
def test_a_crowded_frame_keeps_moving_points_and_all_of_a_far_body(near_db, far_db):
    parts = [body(3000, 4, velocity_mps=0, snr_db=80), body(9000, 1, snr_db=near_db), body(60, 9, snr_db=far_db)]
    x, _, _, velocity_mps, _, _ = tensor_of(np.concatenate(parts)).cloud.T
    assert (len(x), np.count_nonzero(x > 8), np.count_nonzero(velocity_mps == 0)) == (MAX_CLOUD_POINTS, 60, 0)


@pytest.mark.parametrize("count", [0, 20, 5000])
def test_a_message_gives_the_same_cloud(count):
    sent = tensor_of(body(count, 3), TILTED)
    tensor = received(sent)
    assert (tensor.header, tensor.number, tensor.grid) == (sent.header, sent.number, CLOUD)
    np.testing.assert_array_equal(tensor.cloud, sent.cloud)
    np.testing.assert_array_equal(tensor.radar_to_grid, sent.radar_to_grid)
    np.testing.assert_array_equal(sparse_tensor_message(sent).where, np.flatnonzero(sent.values))


@pytest.mark.parametrize(
    ("cloud", "cause"),
    [(np.full((1, 6), np.nan), "not finite"), (np.ones((4097, 6)), "limit is 4,096"), (np.ones((1, 7)), "28 bytes")],
)
def test_a_message_with_a_bad_cloud_is_refused(cloud, cause):
    message = sparse_tensor_message(tensor_of([]))
    with pytest.raises(InputError, match=cause):
        read_tensor(replace(message, points=cloud.astype(np.float32).ravel().view(np.uint8)))


@pytest.fixture
def clouds(rtpose):
    """Writes walk.csv with its labels, and gives its clouds. It fills more than one block, and has empty frames."""
    counts = [5, *(number % 7 * 5 for number in range(128)), 5000]
    frames = [(n, n * 10**8, RadarPoints.of(body(count, 4)[:, :5])) for n, count in enumerate(counts)]
    write_points(Path("walk.csv"), frames)
    Path("walk.labels.jsonl").write_text(label_line(129, 129 * 10**8, labels(person())))
    source = SourceSpec.of("walk.csv", None, None, height_m=1.5, tilt_deg=10).open()
    return [tensor.cloud for tensor in Processor(source.info, CLOUD).tensors(source.read, range(len(counts)))]


def test_a_tensor_file_and_a_dataset_hold_the_same_clouds(rtpose, clouds):
    options = ("--grid", "cloud", "--height", 1.5, "--tilt", 10)
    rtpose("tensor", "walk.csv", "--out", "out.npz", *options)
    with np.load("out.npz") as arrays:
        assert arrays["cloud_count"].tolist() == [len(cloud) for cloud in clouds]
        np.testing.assert_array_equal(arrays["cloud"], np.concatenate(clouds))

    rtpose("convert", "walk.csv", "dataset", *options)
    assert foreign_files(Path("dataset")) == []
    assert sum(file.stat().st_size for file in Path("dataset").rglob("*") if file.is_file()) < 150_000
    (stored,) = read_dataset(Path("dataset"), CLOUD)
    examples = list(stored.examples())
    for (tensor, _), cloud in zip(examples, clouds, strict=True):
        np.testing.assert_array_equal(tensor.cloud, cloud)
    np.testing.assert_allclose(examples[-1].labels.people[0].joints, person().joints, atol=1e-4)
    with pytest.raises(InputError, match="is on a cloud grid"):
        stored.points()

    zarr.open_array("dataset/000000/cloud", mode="r+")[9, 0] = np.inf
    with pytest.raises(InputError, match=r"cloud is damaged.*not finite"):
        list(stored.examples())


def test_a_dataset_of_adc_keeps_the_coherence_of_its_points(rtpose, small_bag):
    rtpose("convert", small_bag, "dataset", "--grid", "cloud")
    source = SourceSpec(location=str(small_bag)).open()
    points = Processor(source.info, CLOUD)(source.read(0)).points
    cloud = next(read_dataset(Path("dataset"), CLOUD)[0].clouds())
    assert points.coherence.min() < 0.95
    np.testing.assert_array_equal(cloud[:, 3:], points.cloud[:, 3:])
    np.testing.assert_allclose(cloud[:, 2], points.xyz_m[:, 2] + source.info.radar.mount.xyz_m[2], atol=1e-5)
