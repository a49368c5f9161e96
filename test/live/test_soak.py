import numpy as np
import pytest

from support.resource_growth import growth_faults


@pytest.mark.parametrize(("leak_kb_a_frame", "faults"), [(0, 0), (1, 1)])
def test_the_soak_tells_a_small_leak_from_warming_up_and_noise(leak_kb_a_frame, faults):
    times_s = np.arange(0, 1800, 10.0)
    noise_mb = np.random.default_rng(0).choice([0, 12.6, 25.2], len(times_s))
    memory_mb = 2000 + 3 * times_s.clip(max=100) + noise_mb + leak_kb_a_frame * times_s / 100
    samples = {time_s: [used_mb, 20, 25] for time_s, used_mb in zip(times_s, memory_mb, strict=True)}
    assert len(list(growth_faults(samples))) == faults
