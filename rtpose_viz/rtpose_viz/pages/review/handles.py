"""The balls on a skeleton's joints, by which it is dragged."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import viser
from jaxtyping import Float64, Int32
from scipy.spatial import ConvexHull

from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.annotation.editing.interpolation import Joints
from rtpose_viz.pages.sensor_data import JOINT_COLOURS

RADIUS_M = 0.035
VERTICES = 40
CHOSEN_SCALE = 1.4
NO_ROTATION = np.array([1, 0, 0, 0], np.float32)
LEGEND = (
    "Left joints are blue, and right ones red. Drag one to move it; drag the pelvis, or hold shift, to move the person."
)


def _ball() -> tuple[Float64[np.ndarray, "vertex 3"], Int32[np.ndarray, "face 3"]]:
    """A mesh with its vertices along a golden spiral."""
    z = np.linspace(-1, 1, VERTICES)
    angles_rad = np.arange(VERTICES) * np.pi * (3 - np.sqrt(5))
    radii = np.sqrt(1 - z**2)
    vertices = np.column_stack([radii * np.cos(angles_rad), radii * np.sin(angles_rad), z])
    faces = ConvexHull(vertices).simplices
    # Every face must look outward, or the outline that viser draws around a ball would catch the pointer.
    looks_outward = np.linalg.det(vertices[faces]) > 0
    return RADIUS_M * vertices, np.where(looks_outward[:, None], faces, faces[:, ::-1])


class _Drag(NamedTuple):
    """What was grabbed, and where everything was at that moment."""

    person_index: int
    joint: int
    joints: Joints
    start: Float64[np.ndarray, "3"]


class Handles:
    """Its viser callbacks are coroutines, so that they run on the server's event loop and not on a thread."""

    def __init__(
        self,
        scene: viser.SceneApi,
        to_world: Float64[np.ndarray, "4 4"],
        *,
        on_click: Callable[[int], None],
        on_drag: Callable[[int, Joints], None],
        on_drop: Callable[[int, Joints], None],
    ) -> None:
        """Each callback gets the person's index. The last two also get the moved joints, in the radar's frame."""
        self._to_world = to_world
        self._on_click = on_click
        self._on_drag = on_drag
        self._on_drop = on_drop
        self._people: Sequence[Person] = ()
        self._drag: _Drag | None = None
        vertices, faces = _ball()
        self._balls = scene.add_batched_meshes_simple(
            "/joints",
            vertices,
            faces,
            batched_wxyzs=np.empty((0, 4)),
            batched_positions=np.empty((0, 3)),
            lod="off",
            flat_shading=True,
            cast_shadow=False,
            receive_shadow=False,
        )
        self._balls.on_click(self._clicked)
        self._balls.on_drag("left")(self._dragged)
        self._balls.on_drag("left", modifier="shift")(self._dragged)

    def show(self, people: Sequence[Person], chosen: int | None) -> None:
        """The person with the index `chosen` gets larger balls."""
        self._people = people
        joints = transformed(self._to_world, np.reshape([person.joints for person in people], (-1, 3)))
        scales = [CHOSEN_SCALE if index == chosen else 1 for index in range(len(people))]
        self._balls.batched_positions = joints.astype(np.float32)
        self._balls.batched_wxyzs = np.tile(NO_ROTATION, (len(joints), 1))
        self._balls.batched_colors = np.tile(JOINT_COLOURS, (len(people), 1))
        self._balls.batched_scales = np.repeat(scales, len(Joint)).astype(np.float32)

    def cancel_drag(self) -> None:
        self._drag = None

    def _person_and_joint(self, ball: int | None) -> tuple[int, int] | None:
        """viser names no ball for a press on the outline that it leaves where one was."""
        if ball is None or not 0 <= ball < len(self._people) * len(Joint):
            return None
        return divmod(ball, len(Joint))

    async def _clicked(self, event: "viser.SceneNodePointerEvent[viser.BatchedMeshHandle]") -> None:
        hit = self._person_and_joint(event.instance_index)
        if hit is not None:
            person_index, _ = hit
            self._on_click(person_index)

    async def _dragged(self, event: "viser.SceneNodeDragEvent[viser.BatchedMeshHandle]") -> None:
        hit = self._person_and_joint(event.instance_index)
        if event.phase == "start" and hit is not None:
            person_index, joint = hit
            self._drag = _Drag(person_index, joint, self._people[person_index].joints, np.array(event.start_position))
        drag = self._drag
        if drag is None:
            return
        shift = (np.array(event.end_position) - drag.start) @ self._to_world[:3, :3]
        joints = drag.joints.copy()
        if event.modifier or drag.joint == Joint.PELVIS:
            joints += shift
        else:
            joints[drag.joint] += shift
        if event.phase == "end":
            self.cancel_drag()
            self._on_drop(drag.person_index, joints)
        else:
            self._on_drag(drag.person_index, joints)
