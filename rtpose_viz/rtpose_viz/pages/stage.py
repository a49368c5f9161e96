"""What the live and the review page both draw: the 3D scene, and the pictures beside it."""

import html
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import viser
from jaxtyping import Float, Float64, UInt8

from rtpose_core.frames import RadarPoints, RadarTensor
from rtpose_core.lens import Lens
from rtpose_core.markers import TRUTH_COLOUR, person_colour
from rtpose_core.skeleton import BONES, Joint, Person
from rtpose_core.topics import SIDES
from rtpose_core.transforms import LIDAR, Mount, transformed
from rtpose_driver.sensors.surroundings import Sighted
from rtpose_processing.top_view import top_view
from rtpose_viz.overlay import draw_people

PICTURE_WIDTH_PX, PANEL_WIDTH_PX, JPEG_QUALITY = 720, 400, 80
MOST_POINTS, REACH_M, CEILING_M = 15_000, 15.0, 2.4
FASTEST_MPS = 1.5
TOP_VIEW = "radar, from above"

Picture = UInt8[np.ndarray, "row column bgr"]


class CameraView(NamedTuple):
    """Shrunk, with the lens of that size."""

    picture: Picture
    lens: Lens | None
    to_camera: Float64[np.ndarray, "4 4"] | None


class Scenery(NamedTuple):
    """One frame's LiDAR and cameras, ready to draw."""

    cloud: Float[np.ndarray, "point 3"] | None
    cameras: dict[str, CameraView]

    @classmethod
    def of(cls, sensors: Mapping[str, Sighted]) -> "Scenery":
        lidar = sensors.get(LIDAR)
        cloud = transformed(lidar.pose, lidar.points()) if lidar and lidar.pose is not None else None
        return cls(cloud, {side: _shrunk(sensors[side]) for side in SIDES if side in sensors})


def _shrunk(camera: Sighted) -> CameraView:
    picture, lens = camera.pixels(), camera.lens
    scale = min(PICTURE_WIDTH_PX / picture.shape[1], 1)
    if lens and picture.shape[:2] == (lens.height_px, lens.width_px):
        centre = tuple((pixel + 0.5) * scale - 0.5 for pixel in lens.centre_px)
        lens = lens.model_copy(update={"focal_px": tuple(scale * f for f in lens.focal_px), "centre_px": centre})
    else:
        lens = None
    small = np.asarray(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    return CameraView(small, lens, None if camera.pose is None else np.linalg.inv(camera.pose))


def rgb(colour: Sequence[float]) -> tuple[int, int, int]:
    red, green, blue = (round(255 * part) for part in colour)
    return red, green, blue


def paragraphs(*lines: str) -> str:
    """Whatever is in them stays text."""
    body = "<br>".join(map(html.escape, lines))
    return f'<div style="padding: 0 0.75em 0.5em; font-size: 0.85em; overflow-wrap: anywhere">{body}</div>'


class Stage:
    """It takes the radar's coordinates, and shows them on a level floor."""

    def __init__(self, server: viser.ViserServer, mount: Mount) -> None:
        self._scene = scene = server.scene
        self.to_world = Mount(xyz_m=(0, 0, mount.xyz_m[2]), rpy_rad=(*mount.rpy_rad[:2], 0)).matrix
        scene.configure_environment_map(None)
        scene.configure_default_lights(cast_shadow=False)
        scene.add_light_ambient("/light", intensity=2.0)
        lines = [[(x, -5, 0), (x, 5, 0)] for x in range(11)] + [[(0, y, 0), (10, y, 0)] for y in range(-5, 6)]
        scene.add_line_segments("/floor", np.array(lines), (70, 74, 86), thickness=1, thickness_units="screen")
        scene.add_box("/radar", (90, 170, 255), (0.04, 0.16, 0.16), position=self.to_world[:3, 3])
        server.initial_camera.position, server.initial_camera.look_at = (-1.0, -1.5, 3.0), (4.5, 0.0, 0.8)
        server.initial_camera.fov = 1.0
        nothing = np.empty((0, 3))
        self._cloud = scene.add_point_cloud("/lidar", nothing, (150, 165, 190), point_size=0.018, point_shading="flat")
        self._echoes = scene.add_point_cloud("/echoes", nothing, (0, 0, 0), point_size=0.035, point_shading="flat")
        self._bones = {
            truth: scene.add_line_segments(
                f"/bones {truth}", np.empty((0, 2, 3)), (0, 0, 0), thickness=0.03 - 0.015 * truth
            )
            for truth in (False, True)
        }
        self._ids: list[viser.LabelHandle] = []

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
        colours = np.reshape([rgb(TRUTH_COLOUR if truth else person_colour(person.id)) for person in people], (-1, 3))
        lines = self._bones[truth]
        lines.points = joints[:, BONES].reshape(-1, 2, 3).astype(np.float32)
        lines.colors = np.repeat(colours, 2 * len(BONES), axis=0).reshape(-1, 2, 3).astype(np.uint8)
        if truth:
            return
        while len(self._ids) < len(people):
            self._ids.append(self._scene.add_label(f"/id {len(self._ids)}", "", anchor="bottom-center"))
        for index, label in enumerate(self._ids):
            label.visible = index < len(people)
            if label.visible:
                label.text, label.position = str(people[index].id), joints[index, Joint.HEAD] + [0, 0, 0.2]

    def show_cloud(self, cloud: Float[np.ndarray, "point 3"] | None) -> None:
        """Without the ceiling, which would hide everything from above."""
        points = transformed(self.to_world, np.empty((0, 3)) if cloud is None else cloud)
        points = points[(points[:, 2] < CEILING_M) & (np.abs(points).max(axis=1) < REACH_M)]
        self._cloud.points = points[:: len(points) // MOST_POINTS + 1].astype(np.float16)

    def show_cameras(self, cameras: Mapping[str, CameraView], people: Sequence[Person]) -> None:
        for side in SIDES:
            if view := cameras.get(side):
                picture = view.picture.copy()
                if view.lens and view.to_camera is not None:
                    draw_people(picture, people, view.to_camera, view.lens)
                self._show(side, picture)
            self._pictures[side].visible = side in cameras

    def show_radar(
        self, tensor: RadarTensor | None, people: Sequence[Person], points: RadarPoints | None = None
    ) -> None:
        """Points are red when receding, and blue when approaching."""
        self._pictures[TOP_VIEW].visible = tensor is not None
        if tensor:
            picture, grid = top_view(tensor), tensor.grid
            for person in people:
                share = (
                    (person.joints[Joint.PELVIS] - grid.origin_m)[:2] / grid.step_m[:2] / [grid.x.count, grid.y.count]
                )
                row, column = np.rint((1 - share) * picture.shape[:2]).astype(int).tolist()
                cv2.circle(picture, (column, row), 16, rgb(person_colour(person.id))[::-1], 1, cv2.LINE_AA)
            self._show(TOP_VIEW, picture)
        if points:
            speed = (points.velocity_mps[:, None] / FASTEST_MPS).clip(-1, 1)
            self._echoes.points = transformed(self.to_world, points.xyz_m).astype(np.float16)
            self._echoes.colors = (155 + 100 * speed * [1, 0, -1] - 70 * np.abs(speed) * [0, 1, 0]).astype(np.uint8)

    def _show(self, name: str, picture: Any) -> None:
        self._pictures[name].image = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
