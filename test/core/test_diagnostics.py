from types import SimpleNamespace

import pytest

from rtpose_core.messages import diagnostics as health
from rtpose_core.messages.diagnostics import Counts, Health, Loss


@pytest.fixture
def status(monkeypatch):
    clock = SimpleNamespace(now_s=0.0)
    monkeypatch.setattr(health, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    watched = Health("node")

    def after(seconds, frames, losses=None):
        clock.now_s += seconds
        found = watched.status(Counts(frames, losses or {}), "the radar")
        return found.level, found.message, {pair.key: float(pair.value) for pair in found.values}

    return after


def test_a_radar_that_never_starts_or_falls_silent_is_named(status):
    assert status(1, 0)[:2] == (health.OK, "waiting for the radar")
    assert status(30, 0)[:2] == (health.WARN, "no data from the radar")
    assert status(1, 10) == (health.OK, "ok", {"frames": 10, "dropped": 0, "rate_hz": 10})
    assert status(4, 10)[:2] == (health.WARN, "no data from the radar")


@pytest.mark.parametrize("loss", Loss)
def test_each_kind_of_loss_warns_while_it_grows_and_keeps_its_total(status, loss):
    assert status(1, 10, {loss: 2})[:2] == (health.WARN, f"2 {loss.value}")
    level, _, values = status(1, 20, {loss: 2})
    assert (level, values["dropped"], values[loss.name.lower()]) == (health.OK, 2, 2)
