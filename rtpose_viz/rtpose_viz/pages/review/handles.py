"""The balls on a skeleton's joints, by which it is dragged."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import viser
from jaxtyping import Float64, Int32
from scipy.spatial import ConvexHull

from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.annotation.editing.interpolation import Joints
from rtpose_viz.pages.sensor_data import JOINT_COLOURS

RADIUS_M, CORNERS, CHOSEN_SCALE = 0.035, 40, 1.4
LEGEND = (
    "Left joints are blue, and right ones red. Drag one to move it; drag the pelvis, or hold shift, to move the person."
)


def _ball() -> tuple[Float64[np.ndarray, "corner 3"], Int32[np.ndarray, "face 3"]]:
    """Corners along a golden spiral. Every face turns outward, or the outline would catch the pointer."""
    height, turn = np.linspace(-1, 1, CORNERS), np.arange(CORNERS) * np.pi * (3 - np.sqrt(5))
    points = np.column_stack([*(np.sqrt(1 - height**2) * [np.cos(turn), np.sin(turn)]), height])
    faces = ConvexHull(points).simplices
    return RADIUS_M * points, np.where(np.linalg.det(points[faces])[:, None] > 0, faces, faces[:, ::-1])


class Handles:
    def __init__(
        self,
        scene: viser.SceneApi,
        to_world: Float64[np.ndarray, "4 4"],
        on_choose: Callable[[int], None],
        on_drag: Callable[[int, Joints, bool], None],
    ) -> None:
        """`on_drag` gets the person's position in the list, their joints, and whether the drag has ended."""
        self._to_world, self._on_drag = to_world, on_drag
        self._people: Sequence[Person] = ()
        self._grabbed: tuple[int, int, Joints, np.ndarray] | None = None
        self._balls = scene.add_batched_meshes_simple(
            "/joints",
            *_ball(),
            np.empty((0, 4)),
            np.empty((0, 3)),
            lod="off",
            flat_shading=True,
            cast_shadow=False,
            receive_shadow=False,
        )

        async def clicked(event: Any) -> None:
            if hit := self._hit(event):
                on_choose(hit[0])

        self._balls.on_click(clicked)
        self._balls.on_drag("left")(self._dragged)
        self._balls.on_drag("left", modifier="shift")(self._dragged)

    def show(self, people: Sequence[Person], chosen: int | None) -> None:
        self._people, balls = people, self._balls
        joints = transformed(self._to_world, np.reshape([person.joints for person in people], (-1, 3)))
        balls.batched_positions = joints.astype(np.float32)
        balls.batched_wxyzs = np.tile(np.array([1, 0, 0, 0], np.float32), (len(joints), 1))
        balls.batched_colors = np.tile(JOINT_COLOURS, (len(people), 1))
        balls.batched_scales = np.repeat(
            np.where(np.arange(len(people)) == chosen, CHOSEN_SCALE, 1), len(Joint)
        ).astype(np.float32)

    def let_go(self) -> None:
        self._grabbed = None

    def _hit(self, event: Any) -> tuple[int, int] | None:
        """Person and joint. viser names no ball for a press on the outline that it leaves where one was."""
        ball = event.instance_index
        return divmod(ball, len(Joint)) if ball in range(len(self._people) * len(Joint)) else None

    async def _dragged(self, event: Any) -> None:
        if event.phase == "start" and (hit := self._hit(event)):
            self._grabbed = *hit, self._people[hit[0]].joints, np.array(event.start_position)
        if self._grabbed:
            index, joint, joints, start = self._grabbed
            moving = np.ones(len(Joint)) if event.modifier or joint == Joint.PELVIS else np.eye(len(Joint))[joint]
            shift = (event.end_position - start) @ self._to_world[:3, :3]
            self._on_drag(index, joints + np.outer(moving, shift), event.phase == "end")
        if event.phase == "end":
            self.let_go()
