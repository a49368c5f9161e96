"""One person's joints over time, and reading them from users' files."""

import io
import math
import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from tokenize import TokenError

import numpy as np
from jaxtyping import Float64
from scipy.interpolate import BSpline, make_interp_spline
from scipy.ndimage import gaussian_filter1d

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint, checked_joints
from rtpose_core.rig.transforms import transformed
from rtpose_core.schema import read_limited
from rtpose_driver.simulator.geometry import Block
from rtpose_driver.simulator.people.bvh import read_bvh

SAMPLE_RATE_HZ = 60.0
HALF_CHAIR_M = (0.05, 0.2)
CHAIR_GAP_M = 0.01
MAX_ARRAY_BYTES = 2**28
NUMPY_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
DAMAGE = (
    ValueError, TypeError, IndexError, OverflowError, EOFError, RuntimeError, SyntaxError, TokenError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip
"""What NumPy and zipfile raise on broken bytes."""
JITTER_SAMPLES = 1.0
"""Marker jitter of a millimetre is a quarter of a wavelength, and would smear every Doppler bin."""


@dataclass(frozen=True)
class Motion:
    """Samples in metres, z up, with the floor at 0. A motion that does not repeat plays back and forth."""

    action: str
    samples: Float64[np.ndarray, "time 15 3"]
    repeats: bool = False
    seat_m: Float64[np.ndarray, "3"] | None = None
    """The middle of the seat of a chair that this motion needs."""
    subject: str | None = None
    furniture: tuple[Block, ...] = ()
    """The seats and beds that this motion needs, where they have a shape of their own."""

    @property
    def seconds(self) -> float:
        return (len(self.samples) - 1) / SAMPLE_RATE_HZ

    @cached_property
    def _spline(self) -> BSpline:
        return make_interp_spline(np.arange(len(self.samples)) / SAMPLE_RATE_HZ, self.samples, check_finite=False)

    def _own_time(self, time_s: np.ndarray) -> np.ndarray:
        if self.repeats:
            return time_s % self.seconds
        return self.seconds - np.abs(time_s % (2 * self.seconds) - self.seconds)

    def joints(self, time_s: Float64[np.ndarray, " time"]) -> Float64[np.ndarray, "time 15 3"]:
        return self._spline(self._own_time(time_s))

    def nearest_samples(self, time_s: Float64[np.ndarray, " time"]) -> Float64[np.ndarray, "time 15 3"]:
        """Roughly where the joints are. This is cheaper than `joints`."""
        return self.samples[np.rint(self._own_time(time_s) * SAMPLE_RATE_HZ).astype(int)]

    def floor_track(self, time_s: Float64[np.ndarray, " time"]) -> Float64[np.ndarray, "time 2"]:
        """Roughly where the pelvis is."""
        return self.nearest_samples(time_s)[:, Joint.PELVIS, :2]

    @cached_property
    def chair_m(self) -> Float64[np.ndarray, "2 3"] | None:
        """The low and the high corner of a square chair under `seat_m`. It is narrower if a foot would hit it."""
        if self.seat_m is None:
            return None
        x_m, y_m, height_m = self.seat_m
        below_seat_m = self.samples[self.samples[..., 2] < height_m]
        nearest_m = np.abs(below_seat_m[:, :2] - [x_m, y_m]).max(axis=1).min(initial=np.inf)
        half_m = np.clip(nearest_m - CHAIR_GAP_M, *HALF_CHAIR_M)
        return np.array([[x_m - half_m, y_m - half_m, 0], [x_m + half_m, y_m + half_m, height_m]])

    def all_furniture(self) -> tuple[Block, ...]:
        """The furniture and the chair."""
        if self.chair_m is None:
            return self.furniture
        return (*self.furniture, Block.between(*self.chair_m))

    def furniture_outline_m(self) -> Float64[np.ndarray, "point 3"]:
        """Points that cover the floor plan of all the furniture."""
        return np.vstack([np.empty((0, 3)), *(block.outline_m() for block in self.all_furniture())])

    def moved(self, matrix: Float64[np.ndarray, "4 4"]) -> "Motion":
        seat_m = None if self.seat_m is None else transformed(matrix, self.seat_m)
        furniture = tuple(block.moved(matrix) for block in self.furniture)
        return replace(self, samples=transformed(matrix, self.samples), seat_m=seat_m, furniture=furniture)

    def scaled_furniture(self, factor: float) -> "Motion":
        """The same samples, with the chair and the other furniture scaled about the origin."""
        seat_m = None if self.seat_m is None else self.seat_m * factor
        return replace(self, seat_m=seat_m, furniture=tuple(block.scaled(factor) for block in self.furniture))


@lru_cache(maxsize=256)
def read_motions(path: Path) -> tuple[Motion, ...]:
    """A BVH file, a .npy of (time at 60 Hz, 15, 3), or a .npz of such clips. `14_07` is subject 14's."""
    if path.suffix.lower() == ".bvh":
        clips = {path.stem: read_bvh(path, SAMPLE_RATE_HZ)}
    elif path.suffix.lower() in (".npy", ".npz"):
        clips = _arrays(path)
    else:
        raise InputError(f"--motion {path}: expected a .bvh, .npy or .npz file")
    if not clips:
        raise InputError(f"{path} holds no clips")
    return tuple(_checked(name, values, f"{path}, clip {name}") for name, values in clips.items())


def _arrays(path: Path) -> dict[str, np.ndarray]:
    data = read_limited(path, MAX_ARRAY_BYTES)
    try:
        if path.suffix.lower() == ".npy":
            return {path.stem: _array(data)}
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_ARRAY_BYTES:,} bytes")
            if any(member.compress_type not in NUMPY_COMPRESSIONS for member in archive.infolist()):
                raise ValueError("it has a compression that NumPy does not write")
            return {
                member.filename.removesuffix(".npy"): _array(archive.open(member).read(member.file_size))
                for member in archive.infolist()
            }
    except DAMAGE as error:
        raise InputError(f"{path} is not a NumPy file of numbers: {str(error) or 'it is cut short'}") from None


def _array(data: bytes) -> np.ndarray:
    """np.load would allocate whatever the header promises."""
    stream, npy = io.BytesIO(data), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(stream)
    if dtype.kind not in "fiu":
        raise ValueError(f"it holds {dtype}")
    return np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(
        shape, order="F" if fortran_order else "C"
    )


def _checked(name: str, values: np.ndarray, origin: str) -> Motion:
    if np.ndim(values) != 3 or len(values) < 4:
        raise InputError(f"{origin}: expected (time, 15, 3) with 4 samples or more; found {np.shape(values)}")
    joints = checked_joints(values, origin)
    up = np.median(joints[:, Joint.HEAD] - joints[:, [Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE]].mean(axis=1), axis=0)
    if up[2] < 0.3 * np.linalg.norm(up):
        raise InputError(f"{origin}: the head is not above the feet; z must point up")
    subject = name.split("_")[0] if "_" in name else None
    return Motion("recorded", gaussian_filter1d(joints, JITTER_SAMPLES, axis=0, mode="nearest"), subject=subject)
