"""Files that are written past the page cache hold the right bytes, and fail loudly."""

import resource
import struct
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from mcap.stream_reader import StreamReader

from rtpose_core.compute.background import use_in_background
from rtpose_core.compute.large_buffers import empty_aligned
from rtpose_core.files import direct_file
from rtpose_core.files.direct_file import ALIGNMENT_BYTES, BLOCK_BYTES, DirectFile
from rtpose_core.files.large_npz import LargeArray


@pytest.fixture(scope="module")
def noise():
    """A block and a half of random bytes, at an aligned address."""
    values = empty_aligned((BLOCK_BYTES * 3 // 2,), np.uint8, ALIGNMENT_BYTES)
    values[:] = np.frombuffer(np.random.default_rng(0).bytes(len(values)), np.uint8)
    return values


@contextmanager
def files_of_at_most(size_bytes):
    """Python ignores the signal that comes with this limit, so a write past it fails as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def write_pieces(path, pieces):
    with DirectFile(path) as file:
        file.writelines(pieces)
        return file.tell()


@pytest.mark.parametrize("allowed_delay_s", [100, -100], ids=["fast disk", "slow disk"])
def test_pieces_of_any_size_and_alignment_arrive_in_order(tmp_path, monkeypatch, noise, allowed_delay_s):
    monkeypatch.setattr(direct_file, "ALLOWED_DELAY_S", allowed_delay_s)
    pieces = [b"", noise[1 : ALIGNMENT_BYTES + 1], noise[:-5], b"12345", noise[3:], b"abc", noise, noise[7:], noise]
    wanted = b"".join(pieces)
    assert write_pieces(tmp_path / "file", pieces) == len(wanted)
    assert (tmp_path / "file").read_bytes() == wanted


@pytest.mark.parametrize("first_byte", [0, 1], ids=["aligned", "copied"])
@pytest.mark.parametrize("limit", [BLOCK_BYTES + 100, 3 * BLOCK_BYTES - 100], ids=["early", "at the end"])
def test_a_write_that_fails_is_raised(tmp_path, noise, first_byte, limit):
    with files_of_at_most(limit), pytest.raises(OSError, match="File too large"):
        write_pieces(tmp_path / "file", [noise[first_byte:]] * 2)


def test_a_large_array_and_the_arrays_after_it_make_a_valid_npz(tmp_path, noise):
    path = tmp_path / "file.npz"
    values = noise.view(np.uint16).reshape(3, -1)
    with LargeArray(path, "large", values.dtype, (2, *values.shape)) as array:
        array.append(values)
        array.append(values[::-1])
    with array.archive() as archive, archive.open("small.npy", "w") as member:
        np.save(member, np.arange(3))

    with np.load(path) as file:  # it checks the checksums
        np.testing.assert_array_equal(file["large"], [values, values[::-1]])
        assert file["small"].tolist() == [0, 1, 2]
    # A reader that streams the archive takes the checksum from the member's own header.
    with zipfile.ZipFile(path) as archive:
        assert struct.unpack_from("<I", path.read_bytes(), 14) == (archive.getinfo("large.npy").CRC,)


def test_an_error_in_the_background_stops_the_making_of_items():
    items = iter(range(10))
    with pytest.raises(ZeroDivisionError):
        use_in_background(lambda number: 1 / (number - 3), items)
    assert next(items) == 5


def test_an_imported_bag_has_every_checksum_right(rtpose, small_bag):
    rtpose("import", small_bag, "copy.mcap")
    assert Path("copy.mcap").stat().st_size > 3 * BLOCK_BYTES
    with Path("copy.mcap").open("rb") as file:
        *_, footer = StreamReader(file, validate_crcs=True).records
    assert footer.summary_crc != 0


@pytest.mark.parametrize("command", [("import", "out"), ("tensor", "--out", "out")], ids=["import", "tensor"])
def test_a_command_whose_writing_fails_says_so_and_leaves_nothing(rtpose, small_bag, command):
    with files_of_at_most(2 * BLOCK_BYTES):
        result = rtpose.run(command[0], small_bag, *command[1:])
    assert result.code == 1
    assert "File too large" in result.err
    assert not list(Path().glob("*out*"))
