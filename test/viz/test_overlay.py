import numpy as np

from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.transforms import pose_between
from rtpose_viz.pictures.overlay import draw_people
from support.people import person

RIG = load_rig("rtpose")


def drawn(people, k1):
    picture = np.zeros((1080, 1440, 3), np.uint8)
    lens = RIG.cameras.left.model_copy(update={"distortion": (k1, 0, 0, 0, 0)})
    draw_people(picture, people, pose_between(RIG.transforms(), "radar", "camera_left_optical"), lens)
    return picture.any(axis=-1)


def test_a_joint_is_drawn_where_the_lens_bends_it_to():
    someone = person(3.0, -1.7)
    x, y, z = someone.joints[Joint.RIGHT_ANKLE] - [0, 0.3048, 0]
    ray = np.array([-z, -y]) / x

    def row_and_column(k1):
        return tuple(np.rint([539.5, 719.5] + 800 * ray * (1 + k1 * ray @ ray)).astype(int))

    picture = drawn([someone], -0.15)
    assert picture[row_and_column(k1=-0.15)]
    assert not picture[row_and_column(k1=0)]


def test_nobody_behind_or_beside_the_camera_is_drawn():
    assert not drawn([person(-3.0, 0), person(2.0, -5.0)], -0.15).any()
