"""Writes TI cascade captures byte by byte, as the board does."""

import struct

import numpy as np

CHIPS = ("master", "slave1", "slave2", "slave3")


def write_capture(folder, frames, stamps_us=None, number=0, preallocated=0):
    """Frames are int16 (loop, slot, rx, sample, IQ)."""
    folder.mkdir(parents=True, exist_ok=True)
    loops, slots, _, samples, _ = frames[0].shape
    size = loops * slots * samples * 16
    stamps_us = stamps_us or [353_878_446 + 100_000 * index for index in range(len(frames))]
    for index, chip in enumerate(CHIPS):
        with (folder / f"{chip}_{number:04d}_data.bin").open("wb") as file:
            for frame in frames:
                file.write(frame[:, :, 4 * index : 4 * index + 4].swapaxes(2, 3).astype("<i2").tobytes())
            file.truncate(max(preallocated, file.tell()))
        entries = [
            struct.pack(
                "<2sHIHH4IIQQ",
                b"id",
                1,
                index << 8 | 1,
                samples * 8,
                loops * slots,
                4096,
                0,
                7,
                9,
                size,
                stamp,
                at * size,
            )
            for at, stamp in enumerate(stamps_us)
        ]
        header = struct.pack("<4sIIIQ", b"bckt", 1, 0, len(frames), size * len(frames))
        (folder / f"{chip}_{number:04d}_idx.bin").write_bytes(header + b"".join(entries))
    return folder


def noise_frames(count, loops=16, samples=128, seed=0):
    return list(np.random.default_rng(seed).integers(-500, 500, (count, loops, 12, 16, samples, 2), np.int16))


def reflector_frame(data):
    """The real corner reflector: its chirps, in the order in which they are sent, repeated over 64 loops."""
    chirps = np.load(data / "rtpose" / "corner_reflector_adc_DERIVED.npz")["adc_tx_rx_sample"][::-1]
    return np.tile(np.rint(np.stack([chirps.real, chirps.imag], axis=-1)).astype(np.int16), (64, 1, 1, 1, 1))


def reflector_capture(folder, data, frames=1):
    write_capture(folder, [reflector_frame(data)] * frames, [60_000 * index for index in range(frames)])
    (folder / "chirp.mmwave.json").write_bytes((data / "cascade" / "cascade_TRANSCRIBED.mmwave.json").read_bytes())
    return folder
