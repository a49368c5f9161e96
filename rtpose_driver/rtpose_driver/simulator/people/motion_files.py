"""Reads motion from users' files."""

import io
import math
import zipfile
import zlib
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError

import numpy as np
from scipy.ndimage import gaussian_filter1d

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_limited
from rtpose_core.people.skeleton import Joint, checked_joints
from rtpose_driver.simulator.people.bvh import read_bvh
from rtpose_driver.simulator.people.limbs import ANKLES
from rtpose_driver.simulator.people.motion import FEWEST_SAMPLES, SAMPLE_RATE_HZ, Motion

MAX_ARRAY_BYTES = 2**28
NUMPY_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
DAMAGE_ERRORS = (
    ValueError, TypeError, IndexError, OverflowError, EOFError, RuntimeError, SyntaxError, TokenError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip
"""What NumPy and zipfile raise on broken bytes."""
SMOOTHING_SAMPLES = 1.0
"""Marker jitter of a millimetre is a quarter of a wavelength, and would smear every Doppler bin."""


@lru_cache(maxsize=256)
def read_motions(path: Path) -> tuple[Motion, ...]:
    """The clips in a BVH file, a .npy of (time at 60 Hz, 15, 3), or a .npz of such arrays.

    A clip named `14_07` belongs to subject 14.
    """
    suffix = path.suffix.lower()
    if suffix == ".bvh":
        clips = {path.stem: read_bvh(path, SAMPLE_RATE_HZ)}
    elif suffix in (".npy", ".npz"):
        clips = _read_arrays(path)
    else:
        raise InputError(f"--motion {path}: expected a .bvh, .npy or .npz file")
    if not clips:
        raise InputError(f"{path} holds no clips")
    return tuple(_checked_motion(name, values, f"{path}, clip {name}") for name, values in clips.items())


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    data = read_limited(path, MAX_ARRAY_BYTES)
    try:
        if path.suffix.lower() == ".npy":
            return {path.stem: _parsed_array(data)}
        return _parsed_archive(data, path)
    except DAMAGE_ERRORS as error:
        raise InputError(f"{path} is not a NumPy file of numbers: {str(error) or 'it is cut short'}") from None


def _parsed_archive(data: bytes, path: Path) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_ARRAY_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_ARRAY_BYTES:,} bytes")
        if any(member.compress_type not in NUMPY_COMPRESSIONS for member in members):
            raise ValueError("it has a compression that NumPy does not write")
        for member in members:
            with archive.open(member) as stream:
                arrays[member.filename.removesuffix(".npy")] = _parsed_array(stream.read(member.file_size))
    return arrays


def _parsed_array(data: bytes) -> np.ndarray:
    """The array in the bytes of a .npy file. np.load is not used, because it allocates whatever the header promises."""
    stream = io.BytesIO(data)
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, fortran_order, dtype = np.lib.format.read_array_header_2_0(stream)
    if dtype.kind not in "fiu":
        raise ValueError(f"it holds {dtype}")
    values = np.frombuffer(data, dtype, count=math.prod(shape), offset=stream.tell())
    return values.reshape(shape, order="F" if fortran_order else "C")


def _checked_motion(name: str, values: np.ndarray, origin: str) -> Motion:
    if values.ndim != 3 or len(values) < FEWEST_SAMPLES:
        raise InputError(
            f"{origin}: expected (time, 15, 3) with {FEWEST_SAMPLES} samples or more; found {values.shape}"
        )
    joints = checked_joints(values, origin)
    feet_to_head_m = np.median(joints[:, Joint.HEAD] - joints[:, ANKLES].mean(axis=1), axis=0)
    if feet_to_head_m[2] < 0.3 * np.linalg.norm(feet_to_head_m):
        raise InputError(f"{origin}: the head is not above the feet; z must point up")
    subject = name.split("_")[0] if "_" in name else None
    return Motion("recorded", gaussian_filter1d(joints, SMOOTHING_SAMPLES, axis=0, mode="nearest"), subject=subject)
