"""A headless browser, and the commands that serve pages to it."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from support.command_line import RTPOSE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
NO_BROWSER = "there is no chromium or google-chrome on PATH"
PAGE_TIMEOUT_MS = 120_000


@contextmanager
def chromium() -> Iterator[Browser]:
    """A headless browser, which draws WebGL on the CPU."""
    flags = ["--enable-unsafe-swiftshader", "--disable-quic"]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=CHROMIUM, args=flags)) as browser,
    ):
        yield browser


def new_page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(PAGE_TIMEOUT_MS)
    return page


def announced(process: subprocess.Popen[str]) -> str:
    """Waits until the command has printed the address of its page, and returns that address."""
    assert process.stderr is not None
    printed = ""
    for line in process.stderr:
        if address := re.search(r"http://\S+", line):
            return address[0]
        printed += line
    raise RuntimeError(printed)


@contextmanager
def reviewing(bag: Path, *options: str) -> Iterator[subprocess.Popen[str]]:
    """Runs `rtpose review` on a free port until the block ends."""
    command = [sys.executable, *RTPOSE, "review", str(bag), "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()
