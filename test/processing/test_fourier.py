"""Both ways to the FFT of a channel, against NumPy's in double precision."""

import cv2
import numpy as np
import pytest

from rtpose_processing.spectra.fourier import transform_channels


@pytest.fixture(params=[True, False], ids=["with IPP where there is one", "without IPP"])
def either_library(request):
    before = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(request.param)
    yield
    cv2.ipp.setUseIPP(before)


@pytest.mark.usefixtures("either_library")
@pytest.mark.parametrize("shape", [(3, 256, 64), (1, 225, 61), (2, 96, 255), (2, 16, 4)])
def test_each_channel_gets_its_spectrum_whatever_its_size(shape):
    signals = np.random.default_rng(0).normal(size=(*shape, 2)).astype(np.float32).view(np.complex64)[..., 0]
    given = signals.copy()
    spectra = np.full(shape, np.nan, np.complex64)
    transform_channels(signals, spectra)
    np.testing.assert_allclose(spectra, np.fft.fft2(given.astype(np.complex128)), atol=1e-3)
    assert np.array_equal(signals, given)  # the caller keeps its padding of zeros there
