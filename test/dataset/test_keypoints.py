import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.lens import Lens
from rtpose_dataset.annotation.detection.keypoint_file import read_keypoints
from rtpose_dataset.annotation.detection.keypoints import COCO_NAMES, MAX_PEOPLE, our_joints

LENS = Lens(width_px=640, height_px=480, focal_px=(500, 500), centre_px=(320, 240))
COCO = np.column_stack([100 + 10 * np.arange(17), 50 + 20 * np.arange(17), np.ones(17)])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["annotations", "images"]), inner),
)


def result(image_id=0, keypoints=COCO, **fields):
    return {"image_id": image_id, "category_id": 1, "keypoints": np.ravel(keypoints).tolist(), "score": 0.9} | fields


@pytest.fixture
def read(tmp_path):
    def written_and_read(document):
        (tmp_path / "k.json").write_text(json.dumps(document))
        return read_keypoints(tmp_path / "k.json", 10, LENS)

    return written_and_read


def test_left_stays_left_and_the_head_is_between_the_ears():
    joints = our_joints(COCO)
    assert joints[Joint.HEAD] == pytest.approx((COCO[3] + COCO[4]) / 2)
    assert joints[[Joint.LEFT_WRIST, Joint.RIGHT_HIP, Joint.RIGHT_ANKLE]] == pytest.approx(COCO[[9, 12, 16]])
    assert not joints[[Joint.PELVIS, Joint.THORAX]].any()


def test_a_joint_with_no_confidence_is_unseen_and_a_head_in_profile_counts_less():
    coco = COCO.copy()
    coco[[3, 9], 2] = 0
    joints = our_joints(coco)
    assert not joints[Joint.LEFT_WRIST].any()
    assert joints[Joint.HEAD] == pytest.approx([*COCO[[0, 1, 2, 4], :2].mean(axis=0), 0.4])


def test_visibility_flags_count_as_full_confidence():
    assert our_joints(COCO * [1, 1, 2]) == pytest.approx(our_joints(COCO))


def test_each_frame_keeps_its_best_scored_people(read):
    crowd = [result(3, COCO + np.array([i, 0, 0]), score=0.2 + i / 100) for i in range(20)]
    found = read([*crowd, result(4, score=0.01)])
    assert {number: len(people) for number, people in found.items()} == {3: MAX_PEOPLE}
    assert found[3][0][0, 0] == COCO[0, 0] + 19


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([result(10)], "image_id 10, .* 0 to 9; these keypoints are for other frames"),
        ([result("left/first.jpg")], "image_id.*left/first.jpg"),
        ([result(keypoints=np.vstack([COCO, COCO[:8]]))], "75 numbers"),
        ({"annotations": [result(1)], "images": [{"id": 1, "file_name": "000020.jpg"}]}, "named as frame 20"),
        ({"annotations": [result(2)], "images": [{"id": 1, "file_name": "000000.jpg"}]}, "not among its images"),
        (
            {
                "annotations": [],
                "images": [{"id": 0, "file_name": "left/0.jpg"}, {"id": 1, "file_name": "right/0.jpg"}],
            },
            "2 images for frame 0",
        ),
        ({"annotations": [result()], "categories": [{"keypoints": ["pelvis", "right_hip"]}]}, "right_hip where COCO"),
        ([result(keypoints=COCO[:15])], "keypoints.*51"),
        ([result(keypoints=COCO * [np.nan, 1, 1])], "finite"),
        ([result(keypoints=COCO * [6, 6, 1])], "640 x 480 images; they are for another image size"),
        ([result(keypoints=COCO / [640, 480, 1])], "not pixels"),
        ({"annotations": [result()], "images": [{"width": 320, "height": 240}]}, "320 x 240.*another image size"),
        ({"people": []}, "annotations"),
    ],
)
def test_keypoints_that_cannot_be_this_cameras_are_refused(read, document, cause):
    with pytest.raises(InputError, match=cause):
        read(document)


@pytest.mark.parametrize(
    ("name", "image_id", "frame"),
    [
        ("000003.jpg", 4, 3),
        ("left/000003.jpg", 7041, 3),
        ("0a1b2c3d-000003_jpg.rf.77e1.jpg", 0, 3),
        ("1700000000.000003.png", 4, 4),
        ("frame_0010.png", 9, 9),
    ],
)
def test_an_images_name_says_which_frame_it_is(read, name, image_id, frame):
    assert list(read({"annotations": [result(image_id)], "images": [{"id": image_id, "file_name": name}]})) == [frame]


def test_results_may_name_their_image_have_more_joints_and_other_keys(read):
    halpe = np.vstack([COCO, COCO[:9] + 1])
    found = read([result("000003.jpg", halpe, scores=[]), result("4", Score=0)])
    np.testing.assert_array_equal([found[3], found[4]], [[COCO], [COCO]])


def test_joints_are_found_by_their_names(read):
    found = read({"annotations": [result(0, COCO[::-1])], "categories": [{"keypoints": COCO_NAMES[::-1]}]})
    np.testing.assert_array_equal(found[0], [COCO])


def test_a_file_with_nobody_says_so(read, capsys):
    assert read([]) == {}
    assert "sees nobody" in capsys.readouterr().err


@given(st.lists(st.tuples(st.integers(0, 9), st.floats(0, 100)), max_size=MAX_PEOPLE), st.booleans())
def test_results_and_datasets_are_read_back_exactly(read, people, as_dataset):
    results = [result(number, COCO + np.array([shift, 0, 0])) for number, shift in people]
    found = read({"annotations": results, "images": [{"width": 640, "height": 480}]} if as_dataset else results)
    read_back = [(number, pose.ravel().tolist()) for number, poses in found.items() for pose in poses]
    assert sorted(read_back) == sorted((one["image_id"], one["keypoints"]) for one in results)


@given(JSON, st.sampled_from([None, "image_id", "keypoints", "score"]))
def test_any_json_is_read_or_refused_never_a_crash(read, junk, field):
    try:
        found = read([result() | {field: junk}] if field else junk)
    except InputError:
        return
    assert all(0 <= number < 10 and np.isfinite(people).all() for number, people in found.items())
