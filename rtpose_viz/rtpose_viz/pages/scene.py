"""What the live and the review page both draw: the 3D scene, and the pictures beside it."""

import html
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import viser
from jaxtyping import Float

from rtpose_core.frames.frames import RadarPoints, RadarTensor, SparseTensor
from rtpose_core.messages.markers import TRUTH_COLOUR, person_colour
from rtpose_core.messages.topics import SIDES
from rtpose_core.people.skeleton import BONES, Joint, Person
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_processing.top_view import top_view
from rtpose_viz.pages.sensor_data import CameraView, Picture
from rtpose_viz.pictures.overlay import person_bgr

PANEL_WIDTH_PX, JPEG_QUALITY = 330, 80
MOST_POINTS, REACH_M, CEILING_M = 15_000, 15.0, 2.4
FASTEST_MPS, GAMMA = 1.5, 2.2
EYE_M, TARGET_M, FIELD_RAD = np.array([-2.0, -0.4, 3.0]), np.array([4.5, 0.0, 0.8]), 1.1
POINT_SIZE_M = 0.02
FEW_POINTS, FEW_POINTS_SIZE_M = 200, 0.05
"""A single chip gives a few dozen points, which would be lost to the eye at the size of a cascade's."""
TOP_VIEW = "radar, from above"


def paragraphs(*lines: str) -> str:
    """Whatever is in them stays text."""
    body = "".join(f"<div>{html.escape(line)}</div>" for line in lines if line)
    return f'<div style="padding: 0 0.75em 0.5em; font-size: 0.85em; overflow-wrap: anywhere">{body}</div>'


class Stage:
    """It takes the radar's coordinates, and shows them on a level floor."""

    def __init__(self, server: viser.ViserServer, mount: Mount) -> None:
        self._scene = scene = server.scene
        self.to_world = mount.to_floor
        scene.configure_environment_map(None)
        scene.configure_default_lights(cast_shadow=False)
        scene.add_light_ambient("/light", intensity=0.8)
        lines = [[(x, -5, 0), (x, 5, 0)] for x in range(11)] + [[(0, y, 0), (10, y, 0)] for y in range(-5, 6)]
        scene.add_line_segments("/floor", np.array(lines), (70, 74, 86), thickness=1, thickness_units="screen")
        scene.add_box("/radar", (90, 170, 255), (0.04, 0.16, 0.16), position=self.to_world[:3, 3])
        server.initial_camera.position, server.initial_camera.look_at = EYE_M, TARGET_M
        server.initial_camera.fov = FIELD_RAD
        nothing = np.empty((0, 3))
        self.cloud = scene.add_point_cloud("/lidar", nothing, (125, 140, 165), point_size=0.008, point_shading="flat")
        self.echoes = scene.add_point_cloud(
            "/echoes", nothing, (0, 0, 0), point_size=POINT_SIZE_M, point_shading="flat"
        )
        self._bones = {
            truth: scene.add_line_segments(
                f"/bones {truth}", np.empty((0, 2, 3)), (0, 0, 0), thickness=0.03 - 0.015 * truth
            )
            for truth in (False, True)
        }
        self._ids: dict[int, viser.LabelHandle] = {}

        panel = server.gui.add_panel()
        with panel.add_tab("Sensors"):
            blank = np.zeros((1, 1, 3), np.uint8)
            self._pictures = {
                name: server.gui.add_image(blank, label=label, format="jpeg", jpeg_quality=JPEG_QUALITY, visible=False)
                for name, label in (*((side, f"{side} camera") for side in SIDES), (TOP_VIEW, TOP_VIEW))
            }
        panel.dock_left()
        panel.set_width(PANEL_WIDTH_PX)

    def show_people(self, people: Sequence[Person], *, truth: bool = False) -> None:
        """The truth is pale and has no ids."""
        joints = transformed(self.to_world, np.reshape([person.joints for person in people], (-1, len(Joint), 3)))
        shown = np.reshape([TRUTH_COLOUR if truth else person_colour(person.id) for person in people], (-1, 3))
        colours = 255 * shown**GAMMA  # viser takes the colours of lines to be linear
        lines = self._bones[truth]
        lines.points = joints[:, BONES].reshape(-1, 2, 3).astype(np.float32)
        lines.colors = np.repeat(colours, 2 * len(BONES), axis=0).reshape(-1, 2, 3).astype(np.uint8)
        if truth:
            return
        heads = {person.id: own[Joint.HEAD] + [0, 0, 0.2] for person, own in zip(people, joints, strict=True)}
        for gone in self._ids.keys() - heads.keys():
            self._ids.pop(gone).remove()
        for id_, head in heads.items():
            if id_ not in self._ids:
                self._ids[id_] = self._scene.add_label(f"/id {id_}", str(id_), position=head, anchor="bottom-center")
            self._ids[id_].position = head

    def show_cloud(self, cloud: Float[np.ndarray, "point 3"] | None) -> None:
        """Without the ceiling, which would hide everything from above."""
        points = transformed(self.to_world, np.empty((0, 3)) if cloud is None else cloud)
        points = points[(points[:, 2] < CEILING_M) & (np.abs(points).max(axis=1) < REACH_M)]
        self.cloud.points = points[:: len(points) // MOST_POINTS + 1].astype(np.float16)

    def show_cameras(
        self, cameras: Mapping[str, CameraView], people: Sequence[Person], close_up: Person | None = None
    ) -> None:
        for side in SIDES:
            if view := cameras.get(side):
                self._show(side, view.with_people(people, close_up))
            self._pictures[side].visible = side in cameras

    def show_radar(
        self, tensor: RadarTensor | None, people: Sequence[Person], points: RadarPoints | None = None
    ) -> None:
        """Points are red when receding, and blue when approaching."""
        self._pictures[TOP_VIEW].visible = tensor is not None
        if tensor:
            picture, grid = top_view(tensor), tensor.grid
            to_grid = tensor.radar_to_grid if isinstance(tensor, SparseTensor) else np.eye(4)
            for person in people:
                share = ((transformed(to_grid, person.joints[Joint.PELVIS]) - grid.origin_m) / grid.extent_m)[:2]
                row, column = np.rint((1 - share) * picture.shape[:2]).astype(int).tolist()
                cv2.circle(picture, (column, row), 16, person_bgr(person), 2, cv2.LINE_AA)
            self._show(TOP_VIEW, picture)
        if points:
            speed = (points.velocity_mps[:, None] / FASTEST_MPS).clip(-1, 1)
            self.echoes.point_size = FEW_POINTS_SIZE_M if len(speed) < FEW_POINTS else POINT_SIZE_M
            self.echoes.points = transformed(self.to_world, points.xyz_m).astype(np.float16)
            self.echoes.colors = (155 + 100 * speed * [1, 0, -1] - 70 * np.abs(speed) * [0, 1, 0]).astype(np.uint8)

    def _show(self, name: str, picture: Picture) -> None:
        self._pictures[name].image = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
