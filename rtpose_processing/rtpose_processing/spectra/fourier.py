"""The two-dimensional FFT of each channel, which is most of the arithmetic in a frame of ADC."""

import cv2
import numpy as np
import scipy.fft
from jaxtyping import Complex64, Float32


def transform_channels(
    signals: Complex64[np.ndarray, "channel sample loop"], out: Complex64[np.ndarray, "channel range doppler"]
) -> None:
    """OpenCV's wheels for x86 include Intel's IPP, which is three times as fast as SciPy. Without IPP it is slower."""
    if cv2.ipp.useIPP():
        for signal, spectrum in zip(_as_pairs(signals), _as_pairs(out), strict=True):
            cv2.dft(signal, spectrum)
    else:
        out[...] = scipy.fft.fft2(signals)


def _as_pairs(values: Complex64[np.ndarray, "*shape"]) -> Float32[np.ndarray, "*shape 2"]:
    """The same memory, in the form that OpenCV takes complex numbers."""
    return values.view(np.float32).reshape(*values.shape, 2)
