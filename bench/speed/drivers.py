"""Live sources against emulated devices on this machine, with inference running."""

import json
import threading
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from bench.workspace import Workspace
from rtpose.graph.ros_requirements import why_no_ros
from rtpose_core.rig.rig import Dca1000, load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_driver.sources.cascade import CHIPS
from rtpose_driver.sources.opening import SourceSpec
from support.dca1000_card import Card, on_the_wire, packets
from support.graph import Programs
from support.measuring import command, row

SECONDS = 20
BOARD, LOOPS, PERIOD_S = "awr1843boost", 128, 0.0415


def live_sources(space: Workspace) -> None:
    if reason := why_no_ros():
        print(f"Skipped: {reason}.")
        return
    _dca1000(space)
    _follow(space)


def _report(what: str, sent: int, file: Path) -> None:
    report = json.loads(file.read_text())
    row(
        what,
        f"{report['frames_out']} of {sent} frames; {report['incomplete']} damaged, {report['lost']} lost, "
        f"{report['dropped']} dropped; p95 {report['latency_ms']['p95']:.0f} ms",
    )


def _dca1000(space: Workspace) -> None:
    rig, bag, run, report = (space.folder / name for name in ("board.yaml", "board", "board run", "board.json"))
    board = load_rig(BOARD)
    chirp = board.radar.chirp.model_copy(update={"loops": LOOPS, "frame_period_s": PERIOD_S})
    radar = board.radar.model_copy(update={"chirp": chirp})
    rig.write_text(
        rig_text(BOARD, board.model_copy(update={"radar": radar, "dca1000": Dca1000(lanes=2, sample_order="qi")}))
    )
    command("simulate", bag, "--rig", rig, "--seconds", 1, "--seed", space.seed)
    command("train", bag, "--out", run, "--steps", 30)
    source = SourceSpec(location=str(bag)).open()
    wire = [on_the_wire(source.adc(number).samples, 2, "qi") for number in source.complete_numbers]
    bursts = list(packets(islice(cycle(wire), sent := round(SECONDS / PERIOD_S))))
    started = threading.Lock()
    with (
        closing(Card(lambda card: card.send(bursts, PERIOD_S) if started.acquire(False) else None)) as card,
        closing(Programs()) as ros,
    ):
        options = "--rig", rig, "--model", run, "--duration", SECONDS + 1, "--report", report
        ros.ended(ros.bringup("--source", card.location, *options))
    _report(f"DCA1000 at {8e-6 * radar.frame_bytes / PERIOD_S:.0f} Mbit/s, {1 / PERIOD_S:.0f} Hz", sent, report)


def _follow(space: Workspace) -> None:
    (folder := space.folder / "growing").mkdir()
    blocks = [
        [frame.samples[:, :, 4 * c : 4 * c + 4].swapaxes(2, 3).tobytes() for c in range(4)] for frame in space.frames
    ]
    files, report = [(folder / f"{chip}_0000_data.bin").open("wb", 0) for chip in CHIPS], space.folder / "follow.json"
    with closing(Programs()) as ros:
        source = "--source", folder, "--follow", "--rig", "rtpose", "--calibration", "none"
        process = ros.bringup(*source, "--model", "demo", "--duration", SECONDS + 1, "--report", report)
        next(line for line in process.stderr or () if "Waiting" in line)
        started_s = time.monotonic()
        for number, frame in enumerate(islice(cycle(blocks), 10 * SECONDS)):
            time.sleep(max(started_s + number / 10 - time.monotonic(), 0))
            for file, block in zip(files, frame, strict=True):
                file.write(block)
        ros.ended(process)
    for file in files:
        file.close()
        Path(file.name).unlink()
    _report("following the paper's rig at 10 Hz", 10 * SECONDS, report)
