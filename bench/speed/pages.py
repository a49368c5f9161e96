"""The review and live pages, as a browser on this machine sees them. The page tests use its tools too."""

import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from bench.workspace import LONG_S, Workspace
from rtpose.graph.ros_requirements import why_no_ros
from rtpose_core.people.skeleton import Labels
from rtpose_dataset.annotation.label_store import LabelStore
from rtpose_driver.sources.opening import SourceSpec
from support.graph import PATIENCE_S, Process, Programs
from support.measuring import RTPOSE, peak_mb, row

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
NO_BROWSER = "there is no chromium or google-chrome on PATH"
STEPS, LIVE_S = 30, 15
TIME_A_KEY = """key => new Promise(resolve => {
    const frame = () => document.body.textContent.match(/Frame (\\d+):/)[1];
    const before = frame(), start = performance.now();
    const observer = new MutationObserver(() => {
        if (frame() !== before) { observer.disconnect(); resolve(performance.now() - start); }
    });
    observer.observe(document.body, {subtree: true, childList: true, characterData: true});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, code: "Key" + key.toUpperCase(), bubbles: true}));
})"""


@contextmanager
def chromium() -> Iterator[Browser]:
    """Headless, so it draws WebGL on the CPU."""
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-quic"]
        with closing(playwright.chromium.launch(executable_path=CHROMIUM, args=flags)) as browser:
            yield browser


def new_page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(1e3 * PATIENCE_S)
    return page


def announced(process: Process) -> str:
    """The page's address, once the command has printed it."""
    printed = ""
    for line in process.stderr or ():
        if found := re.search(r"http://\S+", line):
            return found[0]
        printed += line
    raise RuntimeError(printed)


@contextmanager
def reviewing(bag: Path, *options: str) -> Iterator[Process]:
    line = [sys.executable, *RTPOSE, "review", str(bag), "--port", "0", *options]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def pages(space: Workspace) -> None:
    if not CHROMIUM:
        print(f"Skipped: {NO_BROWSER}.")
        return
    bag = space.bag(LONG_S)
    with chromium() as browser:
        _review(browser, bag, _labels_of_mixed_doubt(bag, space.folder / "review.jsonl"))
        if reason := why_no_ros():
            print(f"The live view is skipped: {reason}.")
            return
        _live(space, None)
        _live(space, browser)


def _labels_of_mixed_doubt(bag: Path, path: Path) -> Path:
    """So that review opens on frame 0, and each next doubtful frame is far from the last."""
    store, rng = LabelStore(path, SourceSpec(location=str(bag)).open()), np.random.default_rng(0)
    store.save(
        {
            n: Labels(tuple(replace(p, score=rng.random() * bool(n)) for p in one.people))
            for n, one in store.labels.items()
        }
    )
    return path


def _review(browser: Browser, bag: Path, labels: Path) -> None:
    with closing(new_page(browser)) as page:
        started = time.perf_counter()
        with reviewing(bag, "--labels", str(labels)) as process:
            address = announced(process)
            row(f"review of {LONG_S} s: serving after", f"{time.perf_counter() - started:.1f} s")
            page.goto(address)
            for what, text in (("labels, LiDAR and cameras", "right camera"), ("radar", "radar, from above")):
                page.get_by_text(text).wait_for()
                row(f"  {what} shown after", f"{time.perf_counter() - started:.1f} s")
            for what, key in (("a step", "k"), ("next doubtful", "n")):
                times_ms = []
                for _ in range(STEPS):
                    page.wait_for_timeout(400)
                    times_ms.append(page.evaluate(TIME_A_KEY, key))
                row(
                    f"  {what}, from key to page",
                    "p50 {:.0f} ms, p95 {:.0f} ms".format(*np.percentile(times_ms, [50, 95])),
                )
            row("  memory", f"{peak_mb(process):.0f} MB")


def _live(space: Workspace, browser: Browser | None) -> None:
    report = space.folder / "view.json"
    with closing(Programs()) as ros:
        view = ["--view", "--port", 0] if browser else []
        process = ros.bringup(
            "--people", 2, "--seed", space.seed, "--duration", LIVE_S, "--report", report, "--force", *view
        )
        if browser:
            with closing(new_page(browser)) as page:
                page.goto(announced(process))
                page.get_by_text("right camera").wait_for()
                ros.ended(process)
        else:
            ros.ended(process)
    facts = json.loads(report.read_text())
    row(
        "bringup, 2 people" + ", --view with a browser" * bool(browser),
        "{frames_out} of {frames_in} at {rate_hz:.2f} Hz, p50 {p50:.0f} ms, p95 {p95:.0f} ms".format(
            **facts, **facts["latency_ms"]
        ),
    )
