"""The table of every kind of source, and which kind a location is.

To add a kind, write its module in `stored/` or `live/`, and add a row to `SOURCE_KINDS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_driver.sources import content_key
from rtpose_driver.sources.live import dca1000, serial_port, topic
from rtpose_driver.sources.live_source import LiveSource
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import Source
from rtpose_driver.sources.stored import any_bag, cascade, dca1000_file, download, mars, point_csv, ti_dat
from rtpose_driver.ti.cascade.files import CHIP_FILE, is_capture

SIMULATOR = "sim"
"""The one source that is not in the table: it is made from a scene, and has no path or address."""


@dataclass(frozen=True)
class StoredKind:
    """A kind of recording, which is named by a path."""

    description: str
    """How an error message lists it among the sources that can be read."""
    recognises: Callable[[Path], bool]
    open: Callable[[Path, RadarOptions], Source]
    data_files: Callable[[Path], list[Path]] = content_key.all_files
    """The files whose contents make the frames. Work that is resumed or reused is keyed by them."""
    members: Callable[[Path], list[Path]] | None = None
    """For a published dataset: the recordings in a folder that holds many, and none for any other path."""


@dataclass(frozen=True)
class LiveKind:
    """A kind of live source, which is named by an address that starts with its scheme."""

    scheme: str
    open: Callable[[str, RadarOptions], LiveSource]
    takes_serial_port: bool = False


def _file_with_suffix(suffix: str) -> Callable[[Path], bool]:
    return lambda path: path.is_file() and path.suffix.lower() == suffix


# The first row that recognises a path opens it.
SOURCE_KINDS: tuple[StoredKind | LiveKind, ...] = (
    StoredKind(
        "a TI capture folder (master_0000_data.bin and the rest)",
        recognises=is_capture,
        open=cascade.CascadeCapture,
        data_files=content_key.recorder_files,
    ),
    StoredKind(
        "a sequence folder of the RT-Pose download",
        recognises=download.is_sequence,
        open=download.DownloadSequence,
        data_files=content_key.recorder_files,
        members=download.sequence_folders,
    ),
    StoredKind(
        "a bag",
        recognises=any_bag.is_bag,
        open=any_bag.open_bag,
        data_files=content_key.recorder_files,
    ),
    StoredKind(
        "a DCA1000 .bin file",
        recognises=dca1000_file.is_capture,
        open=dca1000_file.Dca1000File,
        data_files=content_key.numbered_parts,
    ),
    StoredKind("points in a .csv file", recognises=_file_with_suffix(".csv"), open=point_csv.open_csv),
    StoredKind("a TI .dat file", recognises=_file_with_suffix(".dat"), open=ti_dat.open_dat),
    StoredKind(
        "a radar_dataN.mat of MARS",
        recognises=mars.is_recording,
        open=mars.MarsRecording,
        members=mars.recordings,
    ),
    LiveKind(dca1000.SCHEME, open=dca1000.Dca1000Stream, takes_serial_port=True),
    LiveKind(serial_port.SCHEME, open=serial_port.SerialStream, takes_serial_port=True),
    LiveKind(topic.SCHEME, open=topic.TopicStream),
)


def live_kind(location: str) -> LiveKind | None:
    """The kind of this address, or None if the location is not a live source's."""
    return next((kind for kind in _live_kinds() if location.startswith(kind.scheme)), None)


def stored_kind(path: Path) -> StoredKind:
    """The kind of this recording. If the path is none, the error says what to name instead."""
    kind = _find_stored_kind(path)
    if kind is None:
        raise _not_a_source(path)
    return kind


def opens_as_bag(path: Path) -> bool:
    """Whether the path is read as a bag. A capture's folder is not, even if a bag's file lies in it."""
    kind = _find_stored_kind(path)
    return kind is not None and kind.open is any_bag.open_bag


def members(folder: Path) -> list[Path]:
    """The recordings of a published dataset, if the folder holds one."""
    for kind in _stored_kinds():
        found = kind.members(folder) if kind.members else []
        if found:
            return found
    return []


def check_takes_serial_port(location: str) -> None:
    kind = live_kind(location)
    if kind is None or not kind.takes_serial_port:
        schemes = " or ".join(other.scheme for other in _live_kinds() if other.takes_serial_port)
        raise InputError(f"--serial-port configures a board, for {schemes} sources")


def _stored_kinds() -> list[StoredKind]:
    return [kind for kind in SOURCE_KINDS if isinstance(kind, StoredKind)]


def _live_kinds() -> list[LiveKind]:
    return [kind for kind in SOURCE_KINDS if isinstance(kind, LiveKind)]


def _find_stored_kind(path: Path) -> StoredKind | None:
    return next((kind for kind in _stored_kinds() if kind.recognises(path)), None)


def _not_a_source(path: Path) -> InputError:
    if not path.exists():
        return InputError(f"{path} does not exist")
    if CHIP_FILE.fullmatch(path.name):
        return InputError(f"{path} is one chip's part of a cascade capture; name its folder")
    recordings = members(path)
    if recordings:
        return InputError(
            f"{path} is a whole download with {len(recordings)} recordings; name one, such as {recordings[0]}"
        )
    *others, last = (kind.description for kind in _stored_kinds())
    return InputError(f"{path} is not a source: expected {SIMULATOR}, {', '.join(others)}, or {last}")
