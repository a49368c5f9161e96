"""A camera image of the scene, lens distortion included."""

from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Float32, Float64, UInt8

from rtpose_core.rig import Camera
from rtpose_core.transforms import transformed
from rtpose_driver.simulator.rays import Hits, cast, draw_capsules
from rtpose_driver.simulator.scene import Scene

BOX_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1
NEAREST_M = 0.05


class SimulatedCamera:
    def __init__(self, camera: Camera, scene: Scene) -> None:
        self._camera, self._scene, self._pose = camera, scene, camera.optical_pose
        self._origin = self._pose[:3, 3].copy()

    @cached_property
    def _rays(self) -> Float32[np.ndarray, "row column 3"]:
        camera = self._camera
        pixels = np.indices((camera.height_px, camera.width_px), np.float32)[::-1].reshape(2, -1, 1).transpose(1, 2, 0)
        flat = cv2.undistortPoints(pixels.copy(), camera.matrix, np.array(camera.distortion))[:, 0]
        rays = cv2.transform(flat[None], self._pose[:3, :3])[0]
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
        corners[:, 2] = np.maximum(corners[:, 2], NEAREST_M)
        still, lens = np.zeros(3), self._camera
        pixels = cv2.projectPoints(corners, still, still, lens.matrix, np.array(lens.distortion))[0]
        pixels = pixels.reshape(len(capsules), -1, 2).clip(0, [lens.width_px, lens.height_px]).astype(int)
        return [
            (slice(top, bottom + 2), slice(left, right + 2))
            for (left, top), (right, bottom) in zip(pixels.min(axis=1), pixels.max(axis=1), strict=True)
        ]
