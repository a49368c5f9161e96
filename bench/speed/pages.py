"""The review and live pages, as a browser on this machine sees them."""

import json
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page

from bench.measuring import peak_mb, print_row
from bench.skipping import SkippedError, skip_without_ros
from bench.workspace import LONG_S, Workspace
from rtpose_core.people.skeleton import Labels
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_driver.sources.opening import SourceSpec
from support.browser import CHROMIUM, NO_BROWSER, announced, chromium, new_page, reviewing
from support.graph import Programs

KEY_PRESSES = 30
PAUSE_BETWEEN_KEYS_MS = 400
LIVE_S = 15
TIME_A_KEY = """key => new Promise(resolve => {
    const frame = () => document.body.textContent.match(/Frame (\\d+):/)[1];
    const before = frame();
    const start = performance.now();
    const observer = new MutationObserver(() => {
        if (frame() !== before) {
            observer.disconnect();
            resolve(performance.now() - start);
        }
    });
    observer.observe(document.body, {subtree: true, childList: true, characterData: true});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, code: "Key" + key.toUpperCase(), bubbles: true}));
})"""
"""JavaScript that presses a key, and returns the milliseconds until the page shows another frame."""


def measure(workspace: Workspace) -> None:
    if not CHROMIUM:
        raise SkippedError(NO_BROWSER)
    bag = workspace.bag(LONG_S)
    labels = workspace.folder / "review.jsonl"
    _write_labels_with_random_scores(bag, labels)
    with chromium() as browser:
        _measure_review(browser, bag, labels)
        skip_without_ros()
        _measure_live_view(workspace, browser)


def _write_labels_with_random_scores(bag: Path, path: Path) -> None:
    """Frame 0 gets the lowest score, so review opens there. Each next doubtful frame is far from the last."""
    store = LabelStore(path, SourceSpec(location=str(bag)).open())
    rng = np.random.default_rng(0)
    scored = {}
    for number, labels in store.labels.items():
        highest_score = 0.0 if number == 0 else 1.0
        people = [replace(person, score=rng.uniform(0, highest_score)) for person in labels.people]
        scored[number] = Labels(tuple(people))
    store.save(scored)


def _measure_review(browser: Browser, bag: Path, labels: Path) -> None:
    with closing(new_page(browser)) as page:
        started_s = time.perf_counter()

        def print_time_so_far(what: str) -> None:
            print_row(what, f"{time.perf_counter() - started_s:.1f} s")

        with reviewing(bag, "--labels", str(labels)) as process:
            address = announced(process)
            print_time_so_far(f"review of {LONG_S} s: serving after")
            page.goto(address)
            page.get_by_text("right camera").wait_for()
            print_time_so_far("  labels, LiDAR and cameras shown after")
            page.get_by_text("radar, from above", exact=True).wait_for()
            print_time_so_far("  radar shown after")
            _measure_key(page, "k", "a step")
            _measure_key(page, "n", "next doubtful")
            print_row("  memory", f"{peak_mb(process):.0f} MB")


def _measure_key(page: Page, key: str, what: str) -> None:
    times_ms = []
    for _ in range(KEY_PRESSES):
        page.wait_for_timeout(PAUSE_BETWEEN_KEYS_MS)
        times_ms.append(page.evaluate(TIME_A_KEY, key))
    p50, p95 = np.percentile(times_ms, [50, 95])
    print_row(f"  {what}, from key to page", f"p50 {p50:.0f} ms, p95 {p95:.0f} ms")


def _measure_live_view(workspace: Workspace, browser: Browser) -> None:
    report = workspace.folder / "view.json"
    options = ["--people", 2, "--seed", workspace.seed, "--duration", LIVE_S, "--report", report, "--force"]
    with closing(Programs()) as programs:
        programs.ended(programs.bringup(*options))
    _print_report("bringup, 2 people", report)

    with closing(Programs()) as programs, closing(new_page(browser)) as page:
        process = programs.bringup(*options, "--view", "--port", 0)
        page.goto(announced(process))
        page.get_by_text("right camera").wait_for()
        programs.ended(process)
    _print_report("bringup, 2 people, --view with a browser", report)


def _print_report(what: str, report_file: Path) -> None:
    report = json.loads(report_file.read_text())
    delivered = f"{report['frames_out']} of {report['frames_in']} at {report['rate_hz']:.2f} Hz"
    latency_ms = report["latency_ms"]
    print_row(what, f"{delivered}, p50 {latency_ms['p50']:.0f} ms, p95 {latency_ms['p95']:.0f} ms")
