"""Uses the review page in a browser as a person would, with real key and mouse events."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from rtpose.workflows.annotate import label_store, open_recording
from rtpose_core.labels.label_file import read_label_file
from rtpose_core.people.skeleton import Labels
from rtpose_driver.sources.opening import SourceSpec
from rtpose_viz.pages.review.page import ReviewPage

JOINT_PIXELS = """async ([name, index]) => {
    const view = (await import("/main.js")).views[name];
    const box = view.canvas.getBoundingClientRect();
    const figure = view.figures().find((one) => one.index === index);
    const pixels = figure?.pixels ?? [null];
    return pixels.map((pixel) => (pixel ? [box.left + pixel[0], box.top + pixel[1]] : [NaN, NaN]));
}"""
COLOUR_AT = """(canvas, [column, row]) => {
    const box = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(column - box.left, row - box.top, 1, 1).data];
}"""
COUNT_COLOUR = """(canvas, name) => {
    const hex = getComputedStyle(canvas).getPropertyValue(name).trim();
    const wanted = [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) {
        if (data[at] === wanted[0] && data[at + 1] === wanted[1] && data[at + 2] === wanted[2]) count++;
    }
    return count;
}"""


class Reviewer:
    """A view is named scene, top, left or right. Pixels are those of the browser's window."""

    def __init__(self, page: Page, address: str, label_file: Path) -> None:
        self.page = page
        self.address = address
        self.label_file = label_file
        page.goto(address)
        self.sees("Labelled frames:")

    def saved(self) -> dict[int, Labels]:
        return read_label_file(self.label_file, 1000)

    def sees(self, text: str) -> None:
        self.page.get_by_text(text).filter(visible=True).first.wait_for()

    def is_alerted(self, text: str) -> None:
        self.page.get_by_role("alert").filter(has_text=text).wait_for()

    def press(self, keys: str, then: str) -> None:
        for key in keys.split():
            self.page.keyboard.press(key)
        self.sees(then)

    def pixels(self, view: str, index: int) -> np.ndarray:
        """Where the view draws each joint of a person."""
        return np.array(self.page.evaluate(JOINT_PIXELS, [view, index]))

    def box(self, selector: str) -> tuple[np.ndarray, np.ndarray]:
        """An element's upper left corner, and its size."""
        box = self.page.locator(selector).bounding_box()
        assert box is not None
        return np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])

    def share_in_view(self, view: str, index: int) -> float:
        """Of the person's joints."""
        corner, size = self.box(f"#{view} canvas")
        pixels = self.pixels(view, index) - corner
        return ((pixels > 0) & (pixels < size)).all(axis=1).mean()

    def colour_at(self, view: str, pixel: np.ndarray) -> list[int]:
        return self.page.locator(f"#{view} canvas").evaluate(COLOUR_AT, pixel.tolist())[:3]

    def count_colour(self, selector: str, name: str) -> int:
        """How many pixels of a canvas have a colour of the style sheet."""
        return self.page.locator(selector).evaluate(COUNT_COLOUR, name)

    def hold(self, start: np.ndarray, by_px: tuple[float, float]) -> None:
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*start + by_px, steps=2)

    def drag(self, start: np.ndarray, by_px: tuple[float, float]) -> None:
        """It returns once the page shows what the server made of the drag."""
        self.page.locator("#done").evaluate("line => line.replaceChildren()")
        self.hold(start, by_px)
        self.page.mouse.up()
        self.page.locator("#done:not(:empty), #alert").filter(visible=True).first.wait_for()

    def timeline_pixel(self, number: int, frame_count: int = 10) -> np.ndarray:
        corner, size = self.box("#timeline")
        return corner + size * [(number + 0.5) / frame_count, 0.5]


@contextmanager
def reviewed(page: Page, spec: SourceSpec, label_file: Path, guesses: Path | None = None) -> Iterator[Reviewer]:
    """Serves the page from this process, which is seconds quicker than starting the command."""
    recording = open_recording(spec)
    store = label_store(spec.location, label_file, recording)
    if guesses:
        store.add_guesses(guesses)
    with closing(ReviewPage(recording, store, 0)) as server:
        yield Reviewer(page, server.address, label_file)
