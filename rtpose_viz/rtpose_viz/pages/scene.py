"""What the live page and the review page both draw: the 3D scene, and the pictures beside it."""

import html
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import viser
from jaxtyping import Float, Float64, UInt8

from rtpose_core.frames.frames import RadarPoints, RadarTensor, SparseTensor
from rtpose_core.messages.markers import TRUTH_COLOUR, person_colour
from rtpose_core.people.skeleton import BONES, Joint, Person
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_core.topics import SIDES
from rtpose_processing.top_view import top_view
from rtpose_viz.pages.sensor_data import CameraView, Picture
from rtpose_viz.pictures.drawing import ABOVE_HEAD_M, floor_grid
from rtpose_viz.pictures.overlay import person_bgr

# The view that a page starts with.
EYE_M = np.array([-2.0, -0.4, 3.0])
TARGET_M = np.array([4.5, 0.0, 0.8])
FIELD_OF_VIEW_RAD = 1.1

PANEL_WIDTH_PX = 330
JPEG_QUALITY = 80
GAMMA = 2.2
BLACK = (0, 0, 0)

MAX_LIDAR_POINTS = 15_000
REACH_M = 15.0
CEILING_M = 2.4
FULL_COLOUR_MPS = 1.5
POINT_SIZE_M = 0.02
FEW_POINTS = 200
FEW_POINTS_SIZE_M = 0.05
"""A single chip gives a few dozen points, which would be lost to the eye at the size of a cascade's."""


def paragraphs(*lines: str) -> str:
    """HTML that shows these lines as plain text, whatever is in them."""
    body = "".join(f"<div>{html.escape(line)}</div>" for line in lines if line)
    return f'<div style="padding: 0 0.75em 0.5em; font-size: 0.85em; overflow-wrap: anywhere">{body}</div>'


class SceneView:
    """Its methods take the radar's coordinates, and show them on a level floor."""

    def __init__(self, server: viser.ViserServer, mount: Mount) -> None:
        self.to_world = mount.to_floor
        self._scene = server.scene
        self._add_room()
        server.initial_camera.position = EYE_M
        server.initial_camera.look_at = TARGET_M
        server.initial_camera.fov = FIELD_OF_VIEW_RAD

        self.lidar_points = self._add_points("/lidar", (125, 140, 165), size_m=0.008)
        self.radar_points = self._add_points("/radar points", BLACK, size_m=POINT_SIZE_M)
        self._bones = self._scene.add_line_segments("/bones", np.empty((0, 2, 3)), BLACK, thickness=0.03)
        self._true_bones = self._scene.add_line_segments("/true bones", np.empty((0, 2, 3)), BLACK, thickness=0.015)
        self._id_labels: dict[int, viser.LabelHandle] = {}

        panel = server.gui.add_panel()
        with panel.add_tab("Sensors"):
            self._camera_images = {side: _add_hidden_image(server.gui, f"{side} camera") for side in SIDES}
            self._top_view = _add_hidden_image(server.gui, "radar, from above")
        panel.dock_left()
        panel.set_width(PANEL_WIDTH_PX)

    def _add_room(self) -> None:
        scene = self._scene
        scene.configure_environment_map(None)
        scene.configure_default_lights(cast_shadow=False)
        scene.add_light_ambient("/light", intensity=0.8)
        scene.add_line_segments("/floor", floor_grid(depth_m=10), (70, 74, 86), thickness=1, thickness_units="screen")
        scene.add_box("/radar", (90, 170, 255), (0.04, 0.16, 0.16), position=self.to_world[:3, 3])

    def _add_points(self, name: str, colour: tuple[int, int, int], size_m: float) -> viser.PointCloudHandle:
        return self._scene.add_point_cloud(name, np.empty((0, 3)), colour, point_size=size_m, point_shading="flat")

    def show_people(self, people: Sequence[Person]) -> None:
        """Each skeleton has its own colour, and its id above its head."""
        joints = self._world_joints(people)
        _show_bones(self._bones, joints, [person_colour(person.id) for person in people])
        places = {person.id: pose[Joint.HEAD] + ABOVE_HEAD_M for person, pose in zip(people, joints, strict=True)}
        for person_id in self._id_labels.keys() - places.keys():
            self._id_labels.pop(person_id).remove()
        for person_id, place in places.items():
            if person_id not in self._id_labels:
                self._id_labels[person_id] = self._scene.add_label(
                    f"/id {person_id}", str(person_id), position=place, anchor="bottom-center"
                )
            self._id_labels[person_id].position = place

    def show_truth(self, people: Sequence[Person]) -> None:
        """Pale skeletons without ids, beside those of `show_people`."""
        _show_bones(self._true_bones, self._world_joints(people), [TRUTH_COLOUR] * len(people))

    def _world_joints(self, people: Sequence[Person]) -> Float64[np.ndarray, "person 15 3"]:
        return transformed(self.to_world, np.reshape([person.joints for person in people], (-1, len(Joint), 3)))

    def show_cloud(self, cloud: Float[np.ndarray, "point 3"] | None) -> None:
        """The LiDAR's points without the ceiling, which would hide everything from above."""
        if cloud is None:
            cloud = np.empty((0, 3))
        points = transformed(self.to_world, cloud)
        points = points[(points[:, 2] < CEILING_M) & (np.abs(points).max(axis=1) < REACH_M)]
        stride = len(points) // MAX_LIDAR_POINTS + 1
        self.lidar_points.points = points[::stride].astype(np.float16)

    def show_cameras(
        self, cameras: Mapping[str, CameraView], people: Sequence[Person], close_up: Person | None = None
    ) -> None:
        for side, image in self._camera_images.items():
            if side in cameras:
                _show_picture(image, cameras[side].with_people(people, close_up))
            image.visible = side in cameras

    def show_radar(
        self, tensor: RadarTensor | None, people: Sequence[Person], points: RadarPoints | None = None
    ) -> None:
        """The tensor from above with a ring around each person, and the radar's points in the scene."""
        self._top_view.visible = tensor is not None
        if tensor is not None:
            _show_picture(self._top_view, _top_view_with_people(tensor, people))
        if points is not None:
            self.radar_points.point_size = FEW_POINTS_SIZE_M if len(points.xyz_m) < FEW_POINTS else POINT_SIZE_M
            self.radar_points.points = transformed(self.to_world, points.xyz_m).astype(np.float16)
            self.radar_points.colors = _velocity_colours(points.velocity_mps)


def _add_hidden_image(gui: viser.GuiApi, label: str) -> viser.GuiImageHandle:
    blank = np.zeros((1, 1, 3), np.uint8)
    return gui.add_image(blank, label=label, format="jpeg", jpeg_quality=JPEG_QUALITY, visible=False)


def _show_picture(image: viser.GuiImageHandle, picture: Picture) -> None:
    image.image = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _show_bones(
    lines: viser.LineSegmentsHandle, joints: Float64[np.ndarray, "person 15 3"], colours: Sequence[Sequence[float]]
) -> None:
    linear_colours = 255 * np.reshape(colours, (-1, 3)) ** GAMMA  # viser takes the colours of lines to be linear
    lines.points = joints[:, BONES].reshape(-1, 2, 3).astype(np.float32)
    lines.colors = np.repeat(linear_colours, 2 * len(BONES), axis=0).reshape(-1, 2, 3).astype(np.uint8)


def _top_view_with_people(tensor: RadarTensor, people: Sequence[Person]) -> Picture:
    picture = top_view(tensor)
    to_grid = tensor.radar_to_grid if isinstance(tensor, SparseTensor) else np.eye(4)
    for person in people:
        pelvis = transformed(to_grid, person.joints[Joint.PELVIS])
        share_of_grid = (pelvis - tensor.grid.origin_m) / tensor.grid.extent_m
        row, column = np.rint((1 - share_of_grid[:2]) * picture.shape[:2]).astype(int).tolist()
        cv2.circle(picture, (column, row), 16, person_bgr(person), 2, cv2.LINE_AA)
    return picture


def _velocity_colours(velocities_mps: Float[np.ndarray, " point"]) -> UInt8[np.ndarray, "point rgb"]:
    """Grey for a still point, red for one that recedes, and blue for one that approaches."""
    receding = (velocities_mps / FULL_COLOUR_MPS).clip(-1, 1)
    red = 155 + 100 * receding
    green = 155 - 70 * np.abs(receding)
    blue = 155 - 100 * receding
    return np.column_stack([red, green, blue]).astype(np.uint8)
