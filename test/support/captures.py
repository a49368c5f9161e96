"""Writes TI cascade captures byte by byte, as the board does."""

import shutil
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

CHIPS = ("master", "slave1", "slave2", "slave3")


def chip_block(frame: np.ndarray, chip_index: int) -> bytes:
    """One chip's bytes of a frame. Its four receivers alternate sample by sample."""
    own_receivers = frame[:, :, 4 * chip_index : 4 * chip_index + 4]
    return own_receivers.swapaxes(2, 3).astype("<i2").tobytes()


def write_capture(
    folder: Path,
    frames: Sequence[np.ndarray],
    stamps_us: Sequence[int] | None = None,
    number: int = 0,
    preallocated: int = 0,
) -> Path:
    """Frames are int16 (loop, slot, rx, sample, IQ). `number` is the NNNN in the files' names."""
    folder.mkdir(parents=True, exist_ok=True)
    stamps_us = stamps_us or [353_878_446 + 100_000 * index for index in range(len(frames))]
    for chip_index, chip in enumerate(CHIPS):
        with (folder / f"{chip}_{number:04d}_data.bin").open("wb") as file:
            for frame in frames:
                file.write(chip_block(frame, chip_index))
            file.truncate(max(preallocated, file.tell()))
        (folder / f"{chip}_{number:04d}_idx.bin").write_bytes(_index(chip_index, frames, stamps_us))
    return folder


def _index(chip_index: int, frames: Sequence[np.ndarray], stamps_us: Sequence[int]) -> bytes:
    loops, slots, _, samples, _ = frames[0].shape
    block_bytes = loops * slots * samples * 16
    flags = chip_index << 8 | 1
    data = struct.pack("<4sIIIQ", b"bckt", 1, 0, len(frames), block_bytes * len(frames))
    for position, stamp_us in enumerate(stamps_us):
        data += struct.pack("<2sHI", b"id", 1, flags)
        data += struct.pack("<HH", samples * 8, loops * slots)  # width and height
        data += struct.pack("<4I", 4096, 0, 7, 9)  # pitches, which a reader must ignore
        data += struct.pack("<IQQ", block_bytes, stamp_us, position * block_bytes)
    return data


def copy_chip(chip: str, source_folder: Path, target_folder: Path) -> None:
    """Give a capture one chip's files of another, as if that chip had recorded other frames."""
    for file in source_folder.glob(f"{chip}_*"):
        shutil.copy(file, target_folder)


def noise_frames(count: int, loops: int = 16, samples: int = 128, seed: int = 0) -> list[np.ndarray]:
    return list(np.random.default_rng(seed).integers(-500, 500, (count, loops, 12, 16, samples, 2), np.int16))


def reflector_frame(data: Path) -> np.ndarray:
    """The real corner reflector: its chirps, in the order in which they are sent, repeated over 64 loops."""
    chirps = np.load(data / "rtpose" / "corner_reflector_adc_DERIVED.npz")["adc_tx_rx_sample"][::-1]
    loop = np.rint(np.stack([chirps.real, chirps.imag], axis=-1)).astype(np.int16)
    return np.tile(loop, (64, 1, 1, 1, 1))


def reflector_capture(folder: Path, data: Path, frames: int = 1) -> Path:
    write_capture(folder, [reflector_frame(data)] * frames, [60_000 * index for index in range(frames)])
    (folder / "chirp.mmwave.json").write_bytes((data / "cascade" / "cascade_TRANSCRIBED.mmwave.json").read_bytes())
    return folder
