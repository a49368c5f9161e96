"""Live sources against emulated devices on this machine, with inference running."""

import json
import threading
import time
from contextlib import ExitStack, closing
from itertools import cycle, islice
from pathlib import Path
from typing import Final

from bench.measuring import print_row, run_rtpose
from bench.skipping import skip_without_ros
from bench.workspace import RATE_HZ, Workspace
from rtpose_core.frames.frames import AdcFrame
from rtpose_core.rig.rig import PAPER_RIG, Dca1000, Rig, load_rig
from rtpose_core.rig.rig_text import rig_text
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Source
from rtpose_driver.ti.cascade.files import CHIPS
from support.dca1000_card import Card, on_the_wire, packets
from support.graph import Process, Programs

SECONDS = 20
BOARD = "awr1843boost"
BOARD_LOOPS = 128
BOARD_PERIOD_S = 0.0415
LANES: Final = 2
SAMPLE_ORDER: Final = "qi"
RECEIVERS_ON_A_CHIP = 4


def measure(workspace: Workspace) -> None:
    skip_without_ros()
    _measure_dca1000(workspace)
    _measure_growing_capture(workspace)


def _print_report(what: str, frames_sent: int, report_file: Path) -> None:
    report = json.loads(report_file.read_text())
    print_row(
        what,
        f"{report['frames_out']} of {frames_sent} frames; {report['incomplete']} damaged, {report['lost']} lost, "
        f"{report['withheld']} withheld, {report['dropped']} dropped; p95 {report['latency_ms']['p95']} ms",
    )


def _write_calibrated_rig(path: Path, name: str, rig: Rig, source: Source) -> None:
    """Raw ADC does not carry the simulated radar's calibration, and without it every frame would be withheld."""
    calibrated_rig = rig.model_copy(update={"calibration": source.adc_info.calibration})
    path.write_text(rig_text(name, calibrated_rig))


def _fast_board() -> Rig:
    """A single-chip board that sends about 300 Mbit/s through a DCA1000."""
    board = load_rig(BOARD)
    chirp = board.radar.chirp.model_copy(update={"loops": BOARD_LOOPS, "frame_period_s": BOARD_PERIOD_S})
    radar = board.radar.model_copy(update={"chirp": chirp})
    return board.model_copy(update={"radar": radar, "dca1000": Dca1000(lanes=LANES, sample_order=SAMPLE_ORDER)})


def _measure_dca1000(workspace: Workspace) -> None:
    rig = _fast_board()
    rig_file = workspace.folder / "board.yaml"
    rig_file.write_text(rig_text(BOARD, rig))
    bag = workspace.folder / "board"
    run_rtpose("simulate", bag, "--rig", rig_file, "--seconds", 1, "--seed", workspace.seed)
    model = workspace.folder / "board run"
    run_rtpose("train", bag, "--out", model, "--steps", 30)

    source = SourceSpec(location=str(bag)).open()
    _write_calibrated_rig(rig_file, BOARD, rig, source)
    samples = [source.adc(number).samples for number in source.complete_numbers]
    frames = [on_the_wire(frame, LANES, SAMPLE_ORDER) for frame in samples]
    frames_sent = round(SECONDS / BOARD_PERIOD_S)
    bursts = list(packets(islice(cycle(frames), frames_sent)))
    first_start = threading.Lock()

    def send_once(card: Card) -> None:
        """The driver restarts a card that has gone silent, and the frames must not be sent again then."""
        if first_start.acquire(blocking=False):
            card.send(bursts, BOARD_PERIOD_S)

    report = workspace.folder / "board.json"
    with closing(Card(send_once)) as card, closing(Programs()) as programs:
        options = ["--rig", rig_file, "--model", model, "--duration", SECONDS + 1, "--report", report]
        programs.ended(programs.bringup("--source", card.location, *options))
    rate_mbit_s = 8e-6 * rig.radar.frame_bytes / BOARD_PERIOD_S
    _print_report(f"DCA1000 at {rate_mbit_s:.0f} Mbit/s, {1 / BOARD_PERIOD_S:.0f} Hz", frames_sent, report)


def _bytes_of_each_chip(frame: AdcFrame) -> list[bytes]:
    """What one frame adds to each of the four data files of a cascade capture."""
    blocks = []
    for chip in range(len(CHIPS)):
        first = chip * RECEIVERS_ON_A_CHIP
        samples = frame.samples[:, :, first : first + RECEIVERS_ON_A_CHIP]
        blocks.append(samples.swapaxes(2, 3).tobytes())
    return blocks


def _wait_until_following(process: Process) -> None:
    assert process.stderr is not None
    if not any("Waiting" in line for line in process.stderr):
        raise RuntimeError("bringup ended before it followed the capture")


def _measure_growing_capture(workspace: Workspace) -> None:
    folder = workspace.folder / "growing"
    folder.mkdir()
    paths = [folder / f"{chip}_0000_data.bin" for chip in CHIPS]
    frames = [_bytes_of_each_chip(frame) for frame in workspace.frames]
    frames_sent = RATE_HZ * SECONDS
    rig_file = workspace.folder / "cascade.yaml"
    _write_calibrated_rig(rig_file, PAPER_RIG, load_rig(PAPER_RIG), workspace.source)
    report = workspace.folder / "follow.json"
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb", buffering=0)) for path in paths]
        programs = stack.enter_context(closing(Programs()))
        source = ["--source", folder, "--follow", "--rig", rig_file]
        process = programs.bringup(*source, "--model", "demo", "--duration", SECONDS + 1, "--report", report)
        _wait_until_following(process)
        started_s = time.monotonic()
        for number, blocks in enumerate(islice(cycle(frames), frames_sent)):
            due_s = started_s + number / RATE_HZ
            time.sleep(max(due_s - time.monotonic(), 0))
            for file, block in zip(files, blocks, strict=True):
                file.write(block)
        programs.ended(process)
    for path in paths:
        path.unlink()
    _print_report(f"following the paper's rig at {RATE_HZ} Hz", frames_sent, report)
