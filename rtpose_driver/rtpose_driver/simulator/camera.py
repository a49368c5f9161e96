"""A camera image of the scene, lens distortion included."""

from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Float32, Float64, UInt8

from rtpose_core.rig.rig import Camera
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.rays import Hits, cast, draw_capsules
from rtpose_driver.simulator.scene import Scene

BOX_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1


class SimulatedCamera:
    def __init__(self, camera: Camera, scene: Scene) -> None:
        self._camera, self._scene, self._pose = camera, scene, camera.pose
        self._origin = self._pose[:3, 3].copy()

    @cached_property
    def _rays(self) -> Float32[np.ndarray, "row column 3"]:
        camera = self._camera
        pixels = np.indices((camera.height_px, camera.width_px), np.float32)[::-1].reshape(2, -1).T
        rays = cv2.transform(camera.rays(pixels)[None], self._pose[:3, :3])[0]
        rays /= np.sqrt(np.einsum("nc,nc->n", rays, rays))[:, None]
        return rays.reshape(camera.height_px, camera.width_px, 3)

    @cached_property
    def _empty_room(self) -> Hits:
        solids = self._scene.solids(0)
        return cast(self._origin, self._rays, solids._replace(capsules=solids.capsules[:0]))

    def image(self, time_s: float) -> UInt8[np.ndarray, "row column rgb"]:
        distance_m, picture = (layer.copy() for layer in self._empty_room)
        solids = self._scene.solids(time_s)
        for capsule, colour, window in zip(*solids[:2], self._windows(solids.capsules), strict=True):
            draw_capsules(
                self._origin, self._rays[window], capsule[None], colour[None], distance_m[window], picture[window]
            )
        return picture

    def _windows(self, capsules: Float64[np.ndarray, "capsule 7"]) -> list[tuple[slice, slice]]:
        """The pixels that each capsule can cover."""
        if not len(capsules):
            return []
        ends = transformed(np.linalg.inv(self._pose), capsules[:, :6].reshape(-1, 2, 1, 3))
        corners = (ends + capsules[:, 6, None, None, None] * BOX_CORNERS).reshape(-1, 3)
        size = self._camera.width_px, self._camera.height_px
        pixels = self._camera.project(corners).reshape(len(capsules), -1, 2).clip(0, size)
        # With a corner out of the lens's sight, it could be anywhere.
        low, high = np.nan_to_num(pixels.min(axis=1)), np.nan_to_num(pixels.max(axis=1), nan=max(size))
        return [
            (slice(top, bottom + 2), slice(left, right + 2))
            for (left, top), (right, bottom) in zip(low.astype(int), high.astype(int), strict=True)
        ]
