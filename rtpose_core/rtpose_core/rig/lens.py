"""A camera's intrinsics: from points to pixels and back, and reading them as ROS and OpenCV write them."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from jaxtyping import Float, Float64
from pydantic import AliasChoices, Field, model_validator

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import parse_yaml, read_text
from rtpose_core.schema import Foreign, Frozen, validated

COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
"""How many distortion coefficients each model has."""
MODEL_NAMES = {
    "plumb_bob": ("plumb_bob", "radtan", "radial_tangential", "brown_conrady", "opencv"),
    "rational_polynomial": ("rational_polynomial", "rational", "full_opencv"),
    "equidistant": ("equidistant", "equi", "fisheye", "opencv_fisheye", "kannala_brandt", "kannala_brandt4", "kb4"),
}
"""What other programs call each model."""
OTHER_PROJECTIONS = ("omni", "omnidir", "mei", "ds", "double_sphere", "ucm", "eucm", "fov", "scaramuzza")
"""Camera models that other programs have, and that are not supported."""
MOST_SKEW = 0.005
"""As a share of the focal length. That much skew moves a point at the image's edge by two or three pixels."""
MAX_SIDE_PX = 8192
NEAREST_M = 0.05
FOLD_TOLERANCE = 0.01
"""Past its calibrated field, a polynomial turns back, and would put points from outside the view inside it."""

Focal = Annotated[float, Field(ge=1, le=1e6)]
Number = Annotated[float, Field(ge=-1e9, le=1e9)]


class Lens(Frozen):
    """A camera's intrinsics, with the distortion models of ROS. `plumb_bob` is OpenCV's usual one."""

    width_px: int = Field(ge=16, le=MAX_SIDE_PX)
    height_px: int = Field(ge=16, le=MAX_SIDE_PX)
    focal_px: tuple[Focal, Focal]
    centre_px: tuple[Number, Number]
    distortion_model: Literal["plumb_bob", "rational_polynomial", "equidistant"] = "plumb_bob"
    distortion: tuple[Number, ...] = (0.0, 0.0, 0.0, 0.0, 0.0)

    @model_validator(mode="after")
    def _coefficients_suit_model(self) -> Self:
        count = COEFFICIENTS[self.distortion_model]
        if len(self.distortion) != count:
            raise ValueError(f"distortion has {len(self.distortion)} numbers, and {self.distortion_model} has {count}")
        return self

    @property
    def matrix(self) -> Float64[np.ndarray, "3 3"]:
        """The camera matrix, often called K."""
        fx, fy = self.focal_px
        cx, cy = self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def resized(self, width: int, height: int) -> "Lens":
        """The lens that would have taken its pictures once they are scaled to this size."""
        scale = np.divide((width, height), (self.width_px, self.height_px))
        centre_px = np.add(self.centre_px, 0.5) * scale - 0.5
        update = {"focal_px": tuple(scale * self.focal_px), "centre_px": tuple(centre_px)}
        return self.model_copy(update={"width_px": width, "height_px": height, **update})

    def check_size(self, width: int, height: int, camera: object, remedy: str = "calibrate it at that size") -> None:
        """Refuse images of another size than the one that was calibrated."""
        if (width, height) != (self.width_px, self.height_px):
            raise InputError(
                f"the images of {camera} are {width} x {height}, and its calibration is for "
                f"{self.width_px} x {self.height_px}; {remedy}"
            )

    def difference(self, other: "Lens") -> str | None:
        """The first field that differs, in words. None if the two are the same but for rounding."""
        for field in Lens.model_fields:
            own = getattr(self, field)
            others = getattr(other, field)
            is_same = own == others if isinstance(own, str) else np.allclose(own, others, rtol=1e-4, atol=1e-4)
            if not is_same:
                return f"{field} is {own}, against {others}"
        return None

    def project(self, points: Float[np.ndarray, "*point 3"]) -> Float64[np.ndarray, "*point 2"]:
        """The pixels of points in optical axes (x right, y down, z forward). NaN where the lens cannot see."""
        flat = np.reshape(points, (-1, 3)).astype(float)
        pixels = np.full((len(flat), 2), np.nan)
        in_front = flat[:, 2] > NEAREST_M
        if in_front.any():
            rays = flat[in_front] / flat[in_front, 2:]
            projected = self._distorted(rays)
            # A point from outside the calibrated field does not come back to its own ray.
            round_trip_error = np.linalg.norm(self.rays(projected) - rays, axis=1)
            is_valid = round_trip_error < FOLD_TOLERANCE * (rays**2).sum(axis=1)
            pixels[in_front] = np.where(is_valid[:, None], projected, np.nan)
        return pixels.reshape(*np.shape(points)[:-1], 2)

    def rays(self, pixels: Float[np.ndarray, "*point 2"]) -> Float[np.ndarray, "*point 3"]:
        """The points at z = 1 that these pixels show."""
        flat = np.ascontiguousarray(pixels).reshape(-1, 1, 2)
        if len(flat) > 0:
            flat = self._undistorted(flat)
        ones = np.ones_like(flat[..., :1])
        return np.concatenate([flat, ones], axis=-1).reshape(*pixels.shape[:-1], 3)

    def _distorted(self, rays: Float64[np.ndarray, "point 3"]) -> Float[np.ndarray, "point 2"]:
        import cv2  # slow to import, and most commands never need it

        model = cv2.fisheye if self.distortion_model == "equidistant" else cv2
        no_motion = np.zeros(3)
        pixels, _ = model.projectPoints(rays[:, None], no_motion, no_motion, self.matrix, np.array(self.distortion))
        return pixels[:, 0]

    def _undistorted(self, pixels: Float[np.ndarray, "point 1 2"]) -> Float[np.ndarray, "point 1 2"]:
        import cv2

        distortion = np.array(self.distortion)
        if self.distortion_model == "equidistant":
            return cv2.fisheye.undistortPoints(pixels, self.matrix, distortion)
        if not distortion.any():
            return cv2.undistortPoints(pixels, self.matrix, distortion)
        # The default number of iterations is too few for a strong lens. OpenCV 4 takes more only under another name.
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.01)
        return undistort(pixels, self.matrix, distortion, R=None, P=None, criteria=criteria)


class _Matrix(Foreign):
    data: list[float]


class _LensFile(Foreign):
    """The keys that we read of a calibration file."""

    image_width: int
    image_height: int
    camera_matrix: _Matrix
    distortion_coefficients: _Matrix
    distortion_model: str | None = Field(
        default=None, validation_alias=AliasChoices("distortion_model", "distortion_type", "model_type")
    )
    camera_model: str | int | None = None
    """Some programs name the distortion here, some the projection, and some the product."""
    fisheye_model: bool | None = None
    """From OpenCV's calibration sample."""


def read_ros_lens(path: Path) -> Lens:
    """The YAML file of ROS's camera_calibration, or the same keys as OpenCV's FileStorage writes them."""
    text = read_text(path)
    if "<opencv_storage>" in text:
        raise InputError(f"{path} is OpenCV's XML; have FileStorage write it again under a name that ends in .yaml")
    # OpenCV's first line, `%YAML:1.0`, and its tag for a matrix are not standard YAML.
    text = re.sub(r"\A%YAML[: ]1\.\d|!!opencv-matrix", "", text)
    file = validated(_LensFile, parse_yaml(text, path), path)
    size = file.image_width, file.image_height
    return _lens(size, file.camera_matrix.data, _stated_model(file, path), file.distortion_coefficients.data, path)


def read_camera_info(message: Any, origin: object) -> Lens | None:
    """The lens in a `CameraInfo` message. None for the zeros that a driver publishes for an uncalibrated camera."""
    if message.k[0] == 0:
        return None
    model = _our_name(message.distortion_model or "plumb_bob")  # drivers name none when there is no distortion
    return _lens((message.width, message.height), list(message.k), model, list(message.d), origin)


def _our_name(model: str) -> str:
    """Our name for another program's distortion model. An unknown name is only normalised."""
    name = re.sub("[ -]", "_", model.strip().lower())
    for ours, other_names in MODEL_NAMES.items():
        if name in other_names:
            return ours
    return name


def _models_by_key(file: _LensFile) -> dict[str, str]:
    """The model that each of three keys names, for the keys that the file has."""
    models = {}
    if file.distortion_model:
        models["distortion_model"] = _our_name(file.distortion_model)
    if file.fisheye_model is not None:
        models["fisheye_model"] = "equidistant" if file.fisheye_model else "plumb_bob"
    if file.camera_model:
        name = _our_name(str(file.camera_model))
        is_known = name in COEFFICIENTS or name in OTHER_PROJECTIONS
        # An unknown name may be that of the product, so it counts only if no other key names a model.
        if is_known or (name and not models):
            models["camera_model"] = name
    return models


def _stated_model(file: _LensFile, path: Path) -> str:
    """The file's distortion model. All the keys that name one must agree."""
    models = _models_by_key(file)
    # A pinhole's two models differ only in how many coefficients they have.
    pinholes = ("pinhole", "plumb_bob", "rational_polynomial")
    families = {"plumb_bob" if model in pinholes else model for model in models.values()}
    if len(families) > 1:
        said = " and ".join(f"{key} says {model}" for key, model in models.items())
        raise InputError(f"{path}: {said}; keep the one that is right")
    if "rational_polynomial" in models.values():
        return "rational_polynomial"
    if families:
        return families.pop()
    coefficients = file.distortion_coefficients.data
    if len(coefficients) == COEFFICIENTS["equidistant"] and any(coefficients):
        raise InputError(
            f"{path} names no model, and 4 distortion coefficients suit two; "
            "add `distortion_model: equidistant` for a fisheye, or else `distortion_model: plumb_bob`"
        )
    return "plumb_bob"


def _lens(size: tuple[int, int], matrix: list[float], model: str, distortion: list[float], origin: object) -> Lens:
    """A checked lens. `size` is the width and the height, and `matrix` is the camera matrix, row by row."""
    if len(matrix) != 9:
        raise InputError(f"{origin}: the camera matrix has {len(matrix)} numbers, not 9")
    fx, skew, cx = matrix[0:3]
    _, fy, cy = matrix[3:6]
    is_transposed = any(matrix[6:8])
    if is_transposed or abs(skew) > MOST_SKEW * abs(fx):
        raise InputError(f"{origin}: the camera matrix must be fx 0 cx, 0 fy cy, 0 0 1: row by row, and with no skew")
    if model not in COEFFICIENTS:
        raise InputError(
            f"{origin}: the distortion_model {model!r:.40} is not supported; "
            f"calibrate the camera with one of {', '.join(COEFFICIENTS)}"
        )
    # OpenCV's models grow by adding coefficients, and files call them all plumb_bob.
    if model == "plumb_bob" and any(distortion[COEFFICIENTS[model] :]):
        model = "rational_polynomial"
    count = COEFFICIENTS[model]
    if any(distortion[count:]):
        raise InputError(
            f"{origin}: the distortion has {len(distortion)} numbers, and {model} has {count}. "
            "Thin-prism and tilt terms are not supported; calibrate the camera without them"
        )
    fields = {
        "width_px": size[0],
        "height_px": size[1],
        "focal_px": (fx, fy),
        "centre_px": (cx, cy),
        "distortion_model": model,
        "distortion": (distortion + [0.0] * count)[:count],  # drivers drop or add trailing zeros
    }
    return validated(Lens, fields, origin)
