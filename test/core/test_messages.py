import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, DenseTensor, Header
from rtpose_core.frames.grid import REALTIME
from rtpose_core.messages import conversions as messages
from rtpose_core.messages import topics
from rtpose_core.messages.markers import DELETE, Markers
from rtpose_core.messages.tensors import read_tensor, sparse_tensor_message, tensor_message
from rtpose_core.messages.typestore import deserialized, serialized, serialized_bytes
from rtpose_core.people.skeleton import Status
from rtpose_core.rig.early_info import EarlyInfo
from rtpose_core.rig.radar import PointInfo, PointRadar
from rtpose_core.rig.transforms import Mount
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
    frame = messages.read_adc(
        through_cdr(messages.adc_message(AdcFrame(header, number, samples, complete)), topics.ADC)
    )
    assert (frame.header, frame.number, frame.complete) == (header, number, complete)
    np.testing.assert_array_equal(frame.samples, samples)


@pytest.mark.parametrize("calibration", [None, "none"])
def test_info_round_trips(calibration):
    info = SourceSpec(calibration=calibration).open().info
    assert messages.read_info(through_cdr(messages.info_message(Header(1), info), topics.INFO)) == info


def test_a_tensor_round_trips_with_its_recipe():
    values = np.random.default_rng(0).random((2, *REALTIME.shape)).astype(np.float16)
    sent = DenseTensor(Header(5), 7, REALTIME, np.array([-1.0, 1.0]), values, 0.5)
    tensor = read_tensor(through_cdr(tensor_message(sent), topics.TENSOR))
    assert (tensor.header, tensor.number, tensor.grid, tensor.scale) == (sent.header, 7, REALTIME, 0.5)
    np.testing.assert_array_equal(tensor.values, values)


@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(-9, 9)), max_size=4), st.sampled_from(Status))
def test_labels_round_trip(places, status):
    sent = labels(*(person(x, y, person_id=index) for index, (x, y) in enumerate(places)), status=status)
    read = messages.read_labels(through_cdr(messages.skeletons_message(Header(0), sent), topics.LABELS), "test")
    assert (read.status, [p.id for p in read.people]) == (status, list(range(len(places))))
    np.testing.assert_array_equal([p.joints for p in read.people], [p.joints for p in sent.people])


def test_a_shape_that_the_bytes_do_not_fill_is_refused_before_allocating():
    message = messages.adc_message(AdcFrame(Header(0), 0, np.zeros((1, 1, 1, 1, 2), np.int16)))
    message.shape = np.full(4, 2**31, np.uint32)
    with pytest.raises(InputError, match="has 4 bytes"):
        messages.read_adc(message)


def test_markers_keep_a_colour_for_each_id_and_delete_whoever_left():
    markers = Markers(truth=False)
    both = markers.message(Header(0), [person(person_id=3), person(y=2, person_id=8)]).markers
    assert len({(marker.ns, marker.id) for marker in both}) == len(both) == 6
    assert [len(marker.points) for marker in both[:3]] == [28, 15, 0]
    assert both[0].color != both[3].color

    one = markers.message(Header(1), [person(person_id=8)]).markers
    assert {(m.ns, m.id) for m in one if m.action == DELETE} == {(m.ns, 3) for m in both}
    assert one[-1].color == both[-1].color
    assert [m.action for m in markers.message(Header(2), []).markers] == [DELETE] * 3
    assert markers.message(Header(3), []).markers == []


@pytest.mark.parametrize("kind", [PointInfo, EarlyInfo])
@pytest.mark.parametrize("height_m", [None, 0, 1.5])
def test_the_info_of_a_radar_of_points_round_trips(kind, height_m):
    mount = Mount(xyz_m=(0, 0, height_m or 0), rpy_rad=(0, 0.2, 0))
    info = kind(radar=PointRadar(frame_period_s=0.1, mount=mount, height_known=height_m is not None))
    assert messages.read_info(through_cdr(messages.info_message(Header(1), info), topics.INFO)) == info


def test_the_sparse_tensor_of_four_people_round_trips_in_under_100_kb():
    source = SourceSpec.of("sim", None, None, people=4, seconds=0.1, seed=3).open()
    sent = Processor(source.info, REALTIME)(source.read(0)).tensor
    assert len(serialized(sparse_tensor_message(sent))) < 100_000
    tensor = read_tensor(through_cdr(sparse_tensor_message(sent), topics.SPARSE_TENSOR))
    np.testing.assert_array_equal(tensor.values, sent.values)
    np.testing.assert_array_equal(tensor.points, sent.points)
