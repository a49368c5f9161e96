"""The server's side of the live page.

A tab asks /latest again and again, and each answer waits for the next result. So a tab never has a queue of old
frames, and one that opens late gets the last frame at once. Nothing is encoded until a tab asks for it.
"""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rtpose_core.frames.data_health import HEALTHY, HealthLog, described
from rtpose_core.frames.frames import DenseTensor, Estimate, RadarPoints, RadarTensor, Reading, RigFrame
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.radar import PointRadar, RadarInfo
from rtpose_driver.sensors.surroundings import Surroundings
from rtpose_driver.sources.live_source import LiveSource
from rtpose_driver.sources.source import Feed, Source
from rtpose_viz.pages.live.result import Result
from rtpose_viz.pages.live.sensors import LiveSensors
from rtpose_viz.pages.live.status import RunStatus
from rtpose_viz.pages.server import PageServer, Reply, Request, json_reply

STATIC = Path(__file__).parent / "static"
HEARTBEAT_S = 0.4
"""A tab is answered after this long even if there is no new result, so it can tell a silent radar from a hang."""
FAREWELL_S = 0.3
FAULT_SHOWN_S = 3.0
# Several are kept, so that a late estimate is shown with its own frame.
LABELS_KEPT = 16
TENSORS_KEPT = 4


class _RadarData(NamedTuple):
    tensor: RadarTensor
    points: RadarPoints | None


class LivePage:
    """The graph's threads only leave their latest data here, through the methods that begin with `add`."""

    def __init__(self, source: Feed, surroundings: Surroundings, port: int, status: Callable[[], RunStatus]) -> None:
        self._source = source
        self._status = status
        self._to_floor = source.info.radar.mount.to_floor
        self._stored_notes = source.remarks() if isinstance(source, Source) else []
        self._run = uuid.uuid4().hex
        """A tab that sees another run's name forgets all that it showed."""
        self._sensors = LiveSensors(source, surroundings)

        self._labels: deque[tuple[int, Labels | None]] = deque(maxlen=LABELS_KEPT)
        self._radar: deque[_RadarData] = deque(maxlen=TENSORS_KEPT)
        self._frame_s: float | None = None
        self._is_frame_damaged = False
        self._health_log = HealthLog(source.name)
        self._last_fault = HEALTHY
        self._fault_s: float | None = None

        self._changed = threading.Condition()
        self._result: Result | None = None
        self._result_s: float | None = None
        self._ending = ""
        self._ending_told = threading.Event()
        self.opened = threading.Event()
        """It is set once a browser shows the page."""
        self._server = PageServer(STATIC, port, get={"/latest": self._latest, "/sensors": self._latest_sensors})
        self.address = self._server.address

    def add_frame(self, frame: RigFrame) -> None:
        """The frame itself is not kept, since its samples may be many megabytes."""
        self._frame_s = time.monotonic()
        self._is_frame_damaged = not frame.radar.complete
        self._labels.append((frame.radar.number, frame.labels))
        for reading in frame.readings:
            self._sensors.add(reading, frame.radar.header.stamp_ns)

    def add_reading(self, reading: Reading) -> None:
        """Take a LiDAR or camera message that arrives apart from its radar frame."""
        self._sensors.add(reading, reading.header.stamp_ns)

    def add_radar(self, tensor: RadarTensor, points: RadarPoints | None) -> None:
        self._radar.append(_RadarData(tensor, points))
        self._health_log.add(tensor.health)
        if tensor.health.findings:
            self._last_fault = tensor.health
            self._fault_s = time.monotonic()

    def add_result(self, result: Estimate | RadarTensor) -> None:
        """A graph that estimates no poses gives its tensors instead."""
        people = result.people if isinstance(result, Estimate) else ()
        labels = dict(self._labels.copy()).get(result.number)
        labelled = labels.people if labels and not labels.rejected else ()
        of_this_frame = (kept for kept in self._radar.copy() if kept.tensor.number == result.number)
        tensor, points = next(of_this_frame, (None, None))
        with self._changed:
            self._result = Result(result.header, result.number, people, labelled, tensor, points)
            self._result_s = time.monotonic()
            self._changed.notify_all()

    def close(self, ending: str) -> None:
        """Tell an open tab why it ends, and stop serving."""
        with self._changed:
            self._ending = ending
            self._changed.notify_all()
        if self.opened.is_set():
            self._ending_told.wait(FAREWELL_S)
        self._server.close()
        self._sensors.close()

    def _latest(self, request: Request) -> Reply:
        """The query names the run and the frame that the tab shows."""
        self.opened.set()
        is_same_run = request.query.get("run") == self._run

        def has_new_result() -> bool:
            return self._result is not None and not (is_same_run and _is_shown(self._result.number, request))

        with self._changed:
            if is_same_run:
                self._changed.wait_for(lambda: has_new_result() or self._ending, HEARTBEAT_S)
            result = self._result if has_new_result() else None
            result_s = self._result_s
            ending = self._ending
        answer = {
            "run": self._run,
            "source": self._source_json(),
            "status": self._status()._asdict(),
            "health": self._health_json(),
            "ending": ending,
            "frame_age_s": _age_s(self._frame_s),
            "result_age_s": _age_s(result_s),
            "result": result.as_json(self._to_floor) if result else None,
        }
        if ending:
            self._ending_told.set()
        return json_reply(answer)

    def _latest_sensors(self, request: Request) -> Reply:
        """The query names the frame whose sensors the tab shows. The answer is null while there are no newer ones."""
        result = self._result
        if result is None or request.query.get("run") != self._run:
            return json_reply(None)
        sensors = self._sensors.as_json(result)
        return json_reply(sensors if sensors and not _is_shown(sensors["number"], request) else None)

    def _source_json(self) -> dict[str, object]:
        source = self._source
        radar = source.info.radar
        is_dense = any(isinstance(kept.tensor, DenseTensor) for kept in self._radar.copy())
        return {
            "name": source.name,
            "is_simulated": source.info.simulated,
            "is_live": isinstance(source, LiveSource),
            "advice": source.advice if isinstance(source, LiveSource) else "",
            "notes": source.remarks() if isinstance(source, LiveSource) else self._stored_notes,
            "to_floor": self._to_floor.round(4).tolist(),
            "is_height_known": not isinstance(radar, PointRadar) or radar.height_known,
            "is_dense": is_dense,
            "has_sensors": self._sensors.has_any,
        }

    def _health_json(self) -> dict[str, object]:
        fault_age_s = _age_s(self._fault_s)
        fault = self._last_fault if fault_age_s is not None and fault_age_s < FAULT_SHOWN_S else HEALTHY
        return {
            "is_checked": isinstance(self._source.info, RadarInfo) and self._health_log.frames > 0,
            "repaired": self._health_log.repaired,
            "withheld": self._health_log.untrusted,
            "fault": described(fault.findings),
            "is_trusted": fault.trusted,
            "is_damaged": self._is_frame_damaged,
        }


def _is_shown(number: object, request: Request) -> bool:
    return request.query.get("shown") == str(number)


def _age_s(time_s: float | None) -> float | None:
    return None if time_s is None else round(time.monotonic() - time_s, 3)
