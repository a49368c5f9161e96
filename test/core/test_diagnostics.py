from types import SimpleNamespace

import pytest

from rtpose_core.messages import diagnostics
from rtpose_core.messages.diagnostics import Counts, Loss, StatusMonitor


@pytest.fixture
def status(monkeypatch):
    """A function that lets some seconds pass, and gives the level, message and values for a count of frames."""
    clock = SimpleNamespace(now_s=0.0)
    monkeypatch.setattr(diagnostics, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    monitor = StatusMonitor("node")

    def after(seconds, frames, losses=None, **more):
        clock.now_s += seconds
        found = monitor.status(Counts(frames, losses or {}, **more), "the radar")
        return found.level, found.message, {pair.key: float(pair.value) for pair in found.values}

    return after


def test_a_paused_node_is_not_taken_for_a_silent_radar_and_a_caveat_is_a_warning(status):
    status(1, 10)
    assert status(60, 10, is_paused=True)[:2] == (diagnostics.OK, "paused: its lifecycle state is not active")
    assert status(1, 10)[:2] == (diagnostics.OK, "ok")
    assert status(1, 20, caveat="The mount seems wrong.")[:2] == (diagnostics.WARN, "The mount seems wrong.")


def test_a_radar_that_never_starts_or_falls_silent_is_named(status):
    assert status(1, 0)[:2] == (diagnostics.OK, "waiting for the radar")
    assert status(30, 0)[:2] == (diagnostics.WARN, "no data from the radar")
    assert status(1, 10) == (diagnostics.OK, "ok", {"frames": 10, "dropped": 0, "rate_hz": 10})
    assert status(4, 10)[:2] == (diagnostics.WARN, "no data from the radar")


@pytest.mark.parametrize("loss", Loss)
def test_each_kind_of_loss_warns_while_it_grows_and_keeps_its_total(status, loss):
    assert status(1, 10, {loss: 2})[:2] == (diagnostics.WARN, f"2 {loss.value}")
    level, _, values = status(1, 20, {loss: 2})
    assert (level, values["dropped"], values[loss.name.lower()]) == (diagnostics.OK, 2, 2)
