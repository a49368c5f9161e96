"""A single-chip board behind a DCA1000, and what the bytes that it sends mean."""

import math

import numpy as np
from jaxtyping import Complex64, Int16

from rtpose_core.errors import InputError
from rtpose_core.rig.rig import Rig
from rtpose_driver.ti.cascade.calibration import calibrated_info
from rtpose_driver.ti.profiles.profile import BOARDS, Profile, with_profile

INT16 = np.iinfo(np.int16)
SAMPLE_BYTES = 4


class Board:
    """The rig with its profile applied, and the decoding of the card's bytes for it."""

    def __init__(
        self, source_name: str, rig: Rig | None, profile: Profile | None, calibration: str | None, profile_advice: str
    ) -> None:
        """`profile_advice` tells the user how to supply a profile for this kind of source."""
        if rig is None or rig.dca1000 is None:
            raise InputError(
                f"{source_name} comes from a single-chip board: pass --rig with one of {', '.join(BOARDS)}, "
                "or with a rig file that has a dca1000 section"
            )
        self.rig = with_profile(rig, profile) if profile else rig
        assert self.rig.dca1000
        self.card = self.rig.dca1000
        if self.card.sample_order is None:
            raise _unknown_sample_order(source_name, profile, profile_advice)

        loops, slots, receivers, samples = self.rig.radar.frame_shape
        if self.card.image_band:
            samples *= 2
        if self.card.lanes == 4 and receivers != 4:
            raise InputError(f"four lanes need all four receivers, and {source_name} has {receivers}")
        if self.card.lanes == 2 and samples % 2 == 1:
            raise InputError(f"two lanes carry samples in pairs, and a chirp of {source_name} has {samples}")
        self.loops = loops
        self._sent_loop_shape = (slots, receivers, samples)
        self.frame_bytes = loops * math.prod(self._sent_loop_shape) * SAMPLE_BYTES
        """The size of a frame as the card sends it, with any image band."""
        self.info = calibrated_info(self.rig, calibration)

    def pairs(self, data: bytes | np.ndarray) -> Int16[np.ndarray, "sample 2"]:
        """I and Q of each sample, in the order sent. Two lanes send I I Q Q, and four I I I I Q Q Q Q."""
        lanes = self.card.lanes
        words = np.frombuffer(data, "<i2").reshape(-1, 2, lanes)
        i_half, q_half = (1, 0) if self.card.sample_order == "qi" else (0, 1)
        pairs = np.empty((len(words), lanes, 2), np.int16)
        for lane in range(lanes):
            pairs[:, lane, 0] = words[:, i_half, lane]
            pairs[:, lane, 1] = words[:, q_half, lane]
        return pairs.reshape(-1, 2)

    def chirps(self, data: bytes | np.ndarray) -> Int16[np.ndarray, "loop slot rx sent_sample 2"]:
        """Any number of loops, as they were sent. Two lanes send one receiver after another, and four all at once."""
        slots, receivers, samples = self._sent_loop_shape
        if self.card.lanes == 4:
            interleaved = self.pairs(data).reshape(-1, slots, samples, receivers, 2)
            return np.ascontiguousarray(interleaved.swapaxes(2, 3))
        return self.pairs(data).reshape(-1, slots, receivers, samples, 2)

    def samples(self, data: bytes | np.ndarray) -> Int16[np.ndarray, "loop slot rx sample 2"]:
        """One frame, with inverted receivers put right and the image band taken out."""
        frame = self.chirps(data)
        for label in self.card.inverted_rx:
            # The lowest int16 has no negative, so it is raised by one first.
            frame[:, :, label - 1] = -np.maximum(frame[:, :, label - 1], -INT16.max)
        if self.card.image_band:
            return _without_image_band(frame)
        return frame


def as_complex(pairs: Int16[np.ndarray, "*sample 2"]) -> Complex64[np.ndarray, "*sample"]:
    return pairs.astype(np.float32).view(np.complex64)[..., 0]


def _unknown_sample_order(source_name: str, profile: Profile | None, profile_advice: str) -> InputError:
    if profile:
        return InputError(
            f"the sample order of {source_name} is unknown, since {profile.origin} has no adcbufCfg line. Save what "
            f"`rtpose rig BOARD --profile {profile.origin}` prints, set its dca1000.sample_order to iq or qi, and "
            "pass it as --rig. With the wrong order, near echoes come out far away"
        )
    return InputError(
        f"the chirp and sample order of {source_name} are unknown: {profile_advice}, or pass a rig file that has "
        "your chirp and sets dca1000.sample_order"
    )


def _without_image_band(
    frame: Int16[np.ndarray, "loop slot rx sent_sample 2"],
) -> Int16[np.ndarray, "loop slot rx sample 2"]:
    """Keep the positive frequencies, where all echoes are. In its usual mode, the chip does the same itself."""
    spectrum = np.fft.fft(as_complex(frame))
    positive_half = spectrum[..., : spectrum.shape[-1] // 2]
    signal = np.fft.ifft(positive_half) / 2
    pairs = np.rint(np.stack([signal.real, signal.imag], axis=-1))
    return pairs.clip(INT16.min, INT16.max).astype(np.int16)
