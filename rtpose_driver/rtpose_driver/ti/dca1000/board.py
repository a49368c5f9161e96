"""A single-chip rig, and what its bytes mean."""

from pathlib import Path

import numpy as np
from jaxtyping import Int16

from rtpose_core.errors import InputError
from rtpose_core.rig.rig import Rig
from rtpose_driver.ti.cascade.calibration import calibrated_info
from rtpose_driver.ti.profiles.cfg import read_cfg
from rtpose_driver.ti.profiles.profile import BOARDS, Profile, with_profile
from rtpose_driver.ti.profiles.studio import read_studio

INT16 = np.iinfo(np.int16)


def read_profile(path: Path) -> Profile:
    return read_studio(path, 1) if path.suffix.lower() == ".json" else read_cfg(path)


class Board:
    def __init__(
        self, source: str, rig: Rig | None, profile: Profile | None, calibration: str | None, how: str
    ) -> None:
        """`how` tells the user how to supply a profile for this kind of source."""
        if rig is None or rig.dca1000 is None:
            raise InputError(
                f"{source} comes from a single-chip board: pass --rig with one of {', '.join(BOARDS)}, "
                "or with a rig file that has a dca1000 section"
            )
        self.rig = rig = with_profile(rig, profile) if profile else rig
        assert rig.dca1000
        self.card = rig.dca1000
        if self.card.sample_order is None and profile:
            raise InputError(
                f"the sample order of {source} is unknown, since {profile.origin} has no adcbufCfg line. Save what "
                f"`rtpose rig BOARD --profile {profile.origin}` prints, set its dca1000.sample_order to iq or qi, and "
                "pass it as --rig. With the wrong order, near echoes come out far away"
            )
        if self.card.sample_order is None:
            raise InputError(
                f"the chirp and sample order of {source} are unknown: {how}, or pass a rig file that has "
                "your chirp and sets dca1000.sample_order"
            )
        loops, slots, receivers, samples = rig.radar.frame_shape
        if self.card.image_band:
            samples *= 2
        self.sent_shape = loops, slots, receivers, samples
        self.frame_bytes = loops * slots * receivers * samples * 4
        """As the card sends it."""
        if self.card.lanes == 4 and receivers != 4:
            raise InputError(f"four lanes need all four receivers, and {source} has {receivers}")
        if self.card.lanes == 2 and samples % 2:
            raise InputError(f"two lanes carry samples in pairs, and a chirp of {source} has {samples}")
        self.info = calibrated_info(rig, calibration)

    def pairs(self, data: bytes | np.ndarray) -> Int16[np.ndarray, "sample 2"]:
        """I and Q of each sample, in the order sent. Two lanes send I I Q Q, and four I I I I Q Q Q Q."""
        lanes = self.card.lanes
        words = np.frombuffer(data, "<i2").reshape(-1, 2, lanes)
        out = np.empty((len(words), lanes, 2), np.int16)
        for part, sent in enumerate((1, 0) if self.card.sample_order == "qi" else (0, 1)):
            for lane in range(lanes):
                out[:, lane, part] = words[:, sent, lane]
        return out.reshape(-1, 2)

    def chirps(self, data: bytes | np.ndarray) -> Int16[np.ndarray, "loop slot rx sent_sample 2"]:
        """Any number of loops, as they were sent. Two lanes send receiver after receiver, and four all at once."""
        _, slots, receivers, samples = self.sent_shape
        if self.card.lanes == 4:
            return np.ascontiguousarray(self.pairs(data).reshape(-1, slots, samples, receivers, 2).swapaxes(2, 3))
        return self.pairs(data).reshape(-1, slots, receivers, samples, 2)

    def samples(self, data: bytes | np.ndarray) -> Int16[np.ndarray, "loop slot rx sample 2"]:
        """One frame, as a board with upright antennas and no image band would have sent it."""
        frame = self.chirps(data)
        for label in self.card.inverted_rx:
            frame[:, :, label - 1] = -np.maximum(frame[:, :, label - 1], -INT16.max)
        return _without_image_band(frame) if self.card.image_band else frame


def as_complex(pairs: Int16[np.ndarray, "*sample 2"]) -> np.ndarray:
    return pairs.astype(np.float32).view(np.complex64)[..., 0]


def _without_image_band(frame: Int16[np.ndarray, "loop slot rx sent_sample 2"]) -> Int16[np.ndarray, "..."]:
    """Echoes have positive frequencies only. The chip drops the others in the same way, in its usual mode."""
    spectrum = np.fft.fft(as_complex(frame))
    kept = np.fft.ifft(spectrum[..., : spectrum.shape[-1] // 2]) / 2
    return np.rint(np.stack([kept.real, kept.imag], axis=-1)).clip(INT16.min, INT16.max).astype(np.int16)
