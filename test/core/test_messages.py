import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, DenseTensor, Header
from rtpose_core.frames.grid import REALTIME
from rtpose_core.graph.parameters import FrameNames
from rtpose_core.messages.json_strings import json_message
from rtpose_core.messages.markers import DELETE_ALL, markers_message
from rtpose_core.messages.radar_frames import adc_message, read_adc
from rtpose_core.messages.radar_info import info_message, read_info
from rtpose_core.messages.rig_description import read_rig_description
from rtpose_core.messages.skeletons import read_labels, skeletons_message
from rtpose_core.messages.tensors import read_tensor, sparse_tensor_message, tensor_message
from rtpose_core.messages.typestore import deserialized, make, serialized, serialized_bytes
from rtpose_core.people.skeleton import Status
from rtpose_core.rig.early_info import EarlyInfo
from rtpose_core.rig.radar import PointInfo, PointRadar
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.transforms import Mount
from rtpose_driver.playback.feeds import rig_description
from rtpose_driver.sources.opening import SourceSpec
from rtpose_processing.processor import Processor
from support.people import labels, person

HEADERS = st.builds(Header, st.integers(0, 2**31 * 10**9 - 1), st.text(st.characters(min_codepoint=32, codec="utf-8")))


def through_cdr(message, topic):
    assert serialized_bytes(message) == bytes(serialized(message))
    return deserialized(serialized_bytes(message), topic)


@given(HEADERS, st.integers(0, 2**63), st.booleans(), st.data())
def test_adc_round_trips(header, number, complete, draws):
    shape = draws.draw(arrays.array_shapes(min_dims=4, max_dims=4, max_side=3))
    samples = draws.draw(arrays.arrays(np.int16, (*shape, 2)))
    frame = read_adc(through_cdr(adc_message(AdcFrame(header, number, samples, complete)), topics.ADC))
    assert (frame.header, frame.number, frame.complete) == (header, number, complete)
    np.testing.assert_array_equal(frame.samples, samples)


@pytest.mark.parametrize("calibration", [None, "none"])
def test_info_round_trips(calibration):
    info = SourceSpec(calibration=calibration).open().info
    assert read_info(through_cdr(info_message(Header(1), info), topics.INFO)) == info


def test_the_info_message_gives_the_alias_limit():
    info = SourceSpec().open().info
    chirp = info.radar.chirp
    message = through_cdr(info_message(Header(1), info), topics.INFO)
    assert message.max_speed_mps == pytest.approx(chirp.velocity_resolution_mps * chirp.loops / 2)


def test_a_tensor_round_trips_with_its_recipe():
    values = np.random.default_rng(0).random((2, *REALTIME.shape)).astype(np.float16)
    sent = DenseTensor(Header(5), 7, REALTIME, np.array([-1.0, 1.0]), values, 0.5)
    tensor = read_tensor(through_cdr(tensor_message(sent), topics.TENSOR))
    assert (tensor.header, tensor.number, tensor.grid, tensor.scale) == (sent.header, 7, REALTIME, 0.5)
    np.testing.assert_array_equal(tensor.values, values)


@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(-9, 9)), max_size=4), st.sampled_from(Status))
def test_labels_round_trip(places, status):
    sent = labels(*(person(x, y, person_id=index) for index, (x, y) in enumerate(places)), status=status)
    read = read_labels(through_cdr(skeletons_message(Header(0), sent), topics.LABELS), "test")
    assert read.status == status
    assert [one.id for one in read.people] == list(range(len(places)))
    np.testing.assert_array_equal([one.joints for one in read.people], [one.joints for one in sent.people])


def test_a_shape_that_the_bytes_do_not_fill_is_refused_before_allocating():
    message = adc_message(AdcFrame(Header(0), 0, np.zeros((1, 1, 1, 1, 2), np.int16)))
    message.shape = np.full(4, 2**31, np.uint32)
    with pytest.raises(InputError, match="has 4 bytes"):
        read_adc(message)


def test_markers_keep_a_colour_for_each_id_and_each_message_replaces_all_earlier_ones():
    both = markers_message(Header(0), [person(person_id=0), person(y=2, person_id=8)]).markers
    assert len({(marker.ns, marker.id) for marker in both}) == len(both) == 7
    assert [len(marker.points) for marker in both[1:4]] == [28, 15, 0]
    assert both[1].color != both[4].color

    one = markers_message(Header(1), [person(person_id=8)]).markers
    assert one[-1].color == both[-1].color
    nobody = markers_message(Header(2), []).markers
    assert len(nobody) == 1
    for markers in (both, one, nobody):
        assert (markers[0].action, markers[0].ns) == (DELETE_ALL, "")


@pytest.mark.parametrize("kind", [PointInfo, EarlyInfo])
@pytest.mark.parametrize("height_m", [None, 0, 1.5])
def test_the_info_of_a_radar_of_points_round_trips(kind, height_m):
    mount = Mount(xyz_m=(0, 0, height_m or 0), rpy_rad=(0, 0.2, 0))
    info = kind(radar=PointRadar(frame_period_s=0.1, mount=mount, height_known=height_m is not None))
    assert read_info(through_cdr(info_message(Header(1), info), topics.INFO)) == info


def test_the_sparse_tensor_of_four_people_round_trips_in_under_100_kb():
    source = SourceSpec.of("sim", None, None, people=4, seconds=0.1, seed=3).open()
    sent = Processor(source.info, REALTIME)(source.read(0)).tensor
    assert len(serialized(sparse_tensor_message(sent))) < 100_000
    tensor = read_tensor(through_cdr(sparse_tensor_message(sent), topics.SPARSE_TENSOR))
    np.testing.assert_array_equal(tensor.values, sent.values)
    np.testing.assert_array_equal(tensor.points, sent.points)


def test_a_live_rigs_description_round_trips_with_the_users_frame_names(small_rig, tmp_path):
    text = small_rig.read_text().replace("topic: null", "topic: /livox/lidar")
    text = text.replace("  left:\n", "  left:\n    topic: /left/image_raw\n")
    (tmp_path / "rig.yaml").write_text(text)
    spec = SourceSpec.of(tmp_path / "capture", tmp_path / "rig.yaml", "none")
    sent = rig_description(spec.live(follow=True, serial_port=None), FrameNames(left_camera_frame="front_camera"))

    read = read_rig_description(through_cdr(json_message(sent), topics.RIG_DESCRIPTION))
    assert read == sent
    lidar, camera = read.driven_sensors
    assert (lidar.topic, lidar.frame_id, lidar.lens) == ("/livox/lidar", "lidar", None)
    assert (camera.topic, camera.frame_id) == ("/left/image_raw", "front_camera")
    left = load_rig(small_rig).cameras.left
    assert camera.lens.difference(left) is None
    poses = {transform.child: transform.matrix for transform in read.fixed_transforms()}
    np.testing.assert_array_equal(poses["front_camera"], left.pose)


@pytest.mark.parametrize("diagonal", [(2, 2, 2, 1), (1, 1, -1, 1)], ids=["scaled", "mirrored"])
def test_a_description_whose_transform_is_not_rigid_is_refused(diagonal):
    transform = {"parent": "base_link", "child": "radar", "matrix": np.diag(diagonal).tolist()}
    message = make(topics.RIG_DESCRIPTION.typename, data=json.dumps({"transforms": [transform]}))
    with pytest.raises(InputError, match=r"rig_description: .* radar is not a rotation and a shift"):
        read_rig_description(message)
