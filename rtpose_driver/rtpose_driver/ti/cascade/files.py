"""The files of a cascade capture, and the order of the samples in them.

Each of the four chips writes its own series of files, `<chip>_NNNN_data.bin`, each with an index beside it.
A block is one chip's bytes of one frame.
"""

import re
from pathlib import Path

import numpy as np
from jaxtyping import Int16, UInt8

from rtpose_core.rig.radar import Radar

CHIPS = ("master", "slave1", "slave2", "slave3")
RX_PER_CHIP = 4
CHIP_FILE = re.compile(rf"(?:{'|'.join(CHIPS)})_(?P<number>\d{{4}})_(?:data|idx)\.bin")

Block = UInt8[np.ndarray, " byte"]


def data_path(folder: Path, chip: str, file_number: int) -> Path:
    return folder / f"{chip}_{file_number:04d}_data.bin"


def index_path(folder: Path, chip: str, file_number: int) -> Path:
    return folder / f"{chip}_{file_number:04d}_idx.bin"


def file_numbers(folder: Path) -> list[int]:
    """The NNNN of the capture's files, in order. The list is empty if the folder holds no capture."""
    if not folder.is_dir():
        return []
    matches = (CHIP_FILE.fullmatch(file.name) for file in folder.iterdir())
    return sorted({int(match["number"]) for match in matches if match})


def is_capture(folder: Path) -> bool:
    return bool(file_numbers(folder))


def block_bytes(radar: Radar) -> int:
    return radar.frame_bytes // len(CHIPS)


def frame_samples(blocks: list[Block], radar: Radar) -> Int16[np.ndarray, "loop slot rx sample 2"]:
    """One frame, from each chip's block. Within a block, the chip's receivers alternate sample by sample."""
    loops, slots, _, samples = radar.frame_shape
    # An I/Q pair is moved as one 32-bit word.
    words = np.empty((loops, slots, len(CHIPS), RX_PER_CHIP, samples), np.int32)
    for chip, block in enumerate(blocks):
        words[:, :, chip] = block.view("<i4").reshape(loops, slots, samples, RX_PER_CHIP).swapaxes(2, 3)
    return words.view(np.int16).reshape(*radar.frame_shape, 2)
