"""A camera's intrinsics: from points to pixels and back, distortion included."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from jaxtyping import Float, Float64
from pydantic import AliasChoices, Field, model_validator

from rtpose_core.errors import InputError
from rtpose_core.schema import Foreign, Frozen, parse_yaml, read_text, validated

COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
MODEL_NAMES = {
    "plumb_bob": ("plumb_bob", "radtan", "radial_tangential", "brown_conrady", "opencv"),
    "rational_polynomial": ("rational_polynomial", "rational", "full_opencv"),
    "equidistant": ("equidistant", "equi", "fisheye", "opencv_fisheye", "kannala_brandt", "kannala_brandt4", "kb4"),
}
"""What other programs call each model."""
OTHER_PROJECTIONS = ("omni", "omnidir", "mei", "ds", "double_sphere", "ucm", "eucm", "fov", "scaramuzza")
MOST_SKEW = 0.005
"""Of the focal length. That much moves a pixel at the image's edge by two or three."""
MAX_SIDE_PX = 8192
NEAREST_M = 0.05
FOLD_TOLERANCE = 0.01
"""Past its calibrated field, a polynomial turns back, and would put points from outside the view inside it."""

Focal = Annotated[float, Field(ge=1, le=1e6)]
Number = Annotated[float, Field(ge=-1e9, le=1e9)]


class Lens(Frozen):
    width_px: int = Field(ge=16, le=MAX_SIDE_PX)
    height_px: int = Field(ge=16, le=MAX_SIDE_PX)
    focal_px: tuple[Focal, Focal]
    centre_px: tuple[Number, Number]
    distortion_model: Literal["plumb_bob", "rational_polynomial", "equidistant"] = "plumb_bob"
    distortion: tuple[Number, ...] = (0.0, 0.0, 0.0, 0.0, 0.0)

    @model_validator(mode="after")
    def _coefficients_suit_model(self) -> Self:
        if len(self.distortion) != (count := COEFFICIENTS[self.distortion_model]):
            raise ValueError(f"distortion has {len(self.distortion)} numbers, and {self.distortion_model} has {count}")
        return self

    @property
    def matrix(self) -> Float64[np.ndarray, "3 3"]:
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def check_size(self, width: int, height: int, camera: object, remedy: str = "calibrate it at that size") -> None:
        if (width, height) != (self.width_px, self.height_px):
            raise InputError(
                f"the images of {camera} are {width} x {height}, and its calibration is for "
                f"{self.width_px} x {self.height_px}; {remedy}"
            )

    def difference(self, other: "Lens") -> str | None:
        """In words, or None if the two are the same but for rounding."""
        for field in Lens.model_fields:
            own, others = getattr(self, field), getattr(other, field)
            is_same = own == others if isinstance(own, str) else np.allclose(own, others, rtol=1e-4, atol=1e-4)
            if not is_same:
                return f"{field} is {own}, against {others}"
        return None

    def project(self, points: Float[np.ndarray, "*point 3"]) -> Float64[np.ndarray, "*point 2"]:
        """From optical axes (x right, y down, z forward). NaN where the lens cannot see."""
        import cv2  # slow to import, and most commands never need it

        flat = np.reshape(points, (-1, 3)).astype(float)
        seen, pixels = flat[:, 2] > NEAREST_M, np.full((len(flat), 2), np.nan)
        if seen.any():
            rays = flat[seen] / flat[seen, 2:]
            model = cv2.fisheye if self.distortion_model == "equidistant" else cv2
            found = model.projectPoints(rays[:, None], np.zeros(3), np.zeros(3), *self._for_opencv)[0][:, 0]
            folded = ~(np.linalg.norm(self.rays(found) - rays, axis=1) < FOLD_TOLERANCE * (rays**2).sum(axis=1))
            pixels[seen] = np.where(folded[:, None], np.nan, found)
        return pixels.reshape(*np.shape(points)[:-1], 2)

    def rays(self, pixels: Float[np.ndarray, "*point 2"]) -> Float[np.ndarray, "*point 3"]:
        """The points at z = 1 that these pixels show."""
        import cv2

        flat = np.ascontiguousarray(pixels).reshape(-1, 1, 2)
        if len(flat) and any(self.distortion) and self.distortion_model != "equidistant":
            # OpenCV 4 names the overload that takes criteria apart. The default stops short on a strong lens.
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.01
            flat = undistort(flat, *self._for_opencv, R=None, P=None, criteria=until)
        elif len(flat):
            flat = (cv2.fisheye if self.distortion_model == "equidistant" else cv2).undistortPoints(
                flat, *self._for_opencv
            )
        return np.concatenate([flat, np.ones_like(flat[..., :1])], axis=-1).reshape(*pixels.shape[:-1], 3)

    @property
    def _for_opencv(self) -> tuple[np.ndarray, np.ndarray]:
        return self.matrix, np.array(self.distortion)


class _Matrix(Foreign):
    data: list[float]


class _LensFile(Foreign):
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
    """None for the zeros that a driver publishes before its camera is calibrated."""
    if not message.k[0]:
        return None
    model = _our_name(message.distortion_model or "plumb_bob")  # drivers name none when there is no distortion
    return _lens((message.width, message.height), list(message.k), model, list(message.d), origin)


def _our_name(model: str) -> str:
    plain = re.sub("[ -]", "_", model.strip().lower())
    return next((ours for ours, names in MODEL_NAMES.items() if plain in names), plain)


def _stated_model(file: _LensFile, path: Path) -> str:
    """Three keys can name it, and they must agree."""
    stated = {}
    if file.distortion_model:
        stated["distortion_model"] = _our_name(file.distortion_model)
    if file.fisheye_model is not None:
        stated["fisheye_model"] = "equidistant" if file.fisheye_model else "plumb_bob"
    camera = _our_name(str(file.camera_model or ""))
    if camera in COEFFICIENTS or camera in OTHER_PROJECTIONS or (camera and not stated):
        stated["camera_model"] = camera
    # A pinhole's two models differ only in how many coefficients they have.
    pinholes = ("pinhole", "plumb_bob", "rational_polynomial")
    kinds = {"plumb_bob" if model in pinholes else model for model in stated.values()}
    if len(kinds) > 1:
        said = " and ".join(f"{key} says {model}" for key, model in stated.items())
        raise InputError(f"{path}: {said}; keep the one that is right")
    if kinds:
        return "rational_polynomial" if "rational_polynomial" in stated.values() else kinds.pop()
    coefficients = file.distortion_coefficients.data
    if len(coefficients) == COEFFICIENTS["equidistant"] and any(coefficients):
        raise InputError(
            f"{path} names no model, and 4 distortion coefficients suit two; "
            "add `distortion_model: equidistant` for a fisheye, or else `distortion_model: plumb_bob`"
        )
    return "plumb_bob"


def _lens(size: tuple[int, int], k: list[float], model: str, distortion: list[float], origin: object) -> Lens:
    if len(k) != 9:
        raise InputError(f"{origin}: the camera matrix has {len(k)} numbers, not 9")
    if k[6] or k[7] or abs(k[1]) > MOST_SKEW * abs(k[0]):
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
    distortion = (distortion + [0.0] * count)[:count]  # drivers drop or add trailing zeros
    fields = {"width_px": size[0], "height_px": size[1], "focal_px": (k[0], k[4]), "centre_px": (k[2], k[5])}
    return validated(Lens, fields | {"distortion_model": model, "distortion": distortion}, origin)
