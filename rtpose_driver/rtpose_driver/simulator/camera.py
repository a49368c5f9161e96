"""A camera image of the scene, lens distortion included."""

from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Float64, UInt8

from rtpose_core.rig.rig import Camera
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.rays import Hits, Rays, draw_block, draw_boxes, draw_capsules
from rtpose_driver.simulator.scene import Scene

CUBE_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1


class SimulatedCamera:
    """Unless the rig drives, it draws the empty room once. It draws the rest only where each solid can show."""

    def __init__(self, camera: Camera, scene: Scene) -> None:
        self._camera = camera
        self._scene = scene
        self._pose = camera.pose

    def image(self, time_s: float) -> UInt8[np.ndarray, "row column rgb"]:
        rig_pose = self._scene.route.pose(time_s)
        pose = rig_pose @ self._pose
        from_room = np.linalg.inv(pose)
        origin = pose[:3, 3].copy()
        if self._scene.route.moves:
            rays = cv2.transform(self._rays, rig_pose[:3, :3])
            distance_m, picture = self._empty_room(origin, rays)
        else:
            rays = self._rays
            distance_m = self._standing_view.distance_m.copy()
            picture = self._standing_view.colour.copy()
        solids = self._scene.solids(time_s)

        ends_m = transformed(from_room, solids.capsules[:, :6].reshape(-1, 2, 1, 3))
        radii_m = solids.capsules[:, 6].reshape(-1, 1, 1, 1)
        around_ends_m = (ends_m + radii_m * CUBE_CORNERS).reshape(-1, 2 * len(CUBE_CORNERS), 3)
        windows = self._windows(around_ends_m)
        for capsule, colour, window in zip(solids.capsules, solids.capsule_colours, windows, strict=True):
            draw_capsules(origin, rays[window], capsule[None], colour[None], distance_m[window], picture[window])

        for block, colour in zip(solids.blocks, solids.block_colours, strict=True):
            # A lens bends long edges, so the window must hold their middles as well as the corners.
            grid = np.indices((5, 5, 5)).reshape(3, -1).T / 4 - 0.5
            (window,) = self._windows(transformed(from_room, block.from_own_axes(grid * block.size_m))[None])
            draw_block(origin, rays[window], block, colour, Hits(distance_m[window], picture[window]))
        return picture

    @cached_property
    def _rays(self) -> Rays:
        """The direction of each pixel, in the base frame."""
        camera = self._camera
        rows, columns = np.indices((camera.height_px, camera.width_px), np.float32)
        pixels = np.column_stack([columns.ravel(), rows.ravel()])
        rays = cv2.transform(camera.rays(pixels)[None], self._pose[:3, :3])[0]
        rays /= np.sqrt(np.einsum("nc,nc->n", rays, rays))[:, None]
        return rays.reshape(camera.height_px, camera.width_px, 3)

    @cached_property
    def _standing_view(self) -> Hits:
        return self._empty_room(self._pose[:3, 3].copy(), self._rays)

    def _empty_room(self, origin: Float64[np.ndarray, "3"], rays: Rays) -> Hits:
        hits = Hits.of_nothing(rays)
        draw_boxes(origin, rays, self._scene.room.boxes, self._scene.room.colours, *hits)
        return hits

    def _windows(self, points_m: Float64[np.ndarray, "solid point 3"]) -> list[tuple[slice, slice]]:
        """The rows and columns that each solid can cover, from points around it in the camera's axes."""
        if not len(points_m):
            return []
        size_px = self._camera.width_px, self._camera.height_px
        pixels = self._camera.project(points_m.reshape(-1, 3)).reshape(len(points_m), -1, 2).clip(0, size_px)
        # A point that the lens cannot see gives NaN. Then the solid could be anywhere in the image.
        first_px = np.nan_to_num(pixels.min(axis=1), nan=0).astype(int)
        last_px = np.nan_to_num(pixels.max(axis=1), nan=max(size_px)).astype(int)
        return [
            (slice(top, bottom + 2), slice(left, right + 2))
            for (left, top), (right, bottom) in zip(first_px, last_px, strict=True)
        ]
