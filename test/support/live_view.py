"""Reads the live view as a user sees it."""

import json

import numpy as np
from playwright.sync_api import Page

FADED = 0.5
PIXELS_OF_COLOUR = """([selector, [red, green, blue]]) => {
    const canvas = document.querySelector(selector);
    const bytes = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    const pixels = [];
    for (let at = 0; at < bytes.length; at += 4) {
        if (bytes[at] === red && bytes[at + 1] === green && bytes[at + 2] === blue && bytes[at + 3] === 255) {
            pixels.push([(at / 4) % canvas.width / canvas.width, Math.floor(at / 4 / canvas.width) / canvas.height]);
        }
    }
    return JSON.stringify(pixels);
}"""


def wait_for_text(page: Page, selector: str, text: str) -> None:
    page.locator(selector).filter(has_text=text).wait_for()


def wait_until_live(page: Page) -> None:
    wait_for_text(page, "#state", "Live")


def wait_until_not_live(page: Page, title: str, cause: str) -> None:
    """Waits for this message over the scene. The scene must then be faded, and no rate may be shown."""
    page.locator("#banner").filter(has_text=title).filter(has_text=cause).wait_for()
    assert is_faded(page)
    assert "Hz" not in page.locator("header").inner_text()


def is_faded(page: Page) -> bool:
    return float(page.locator("#scene").evaluate("canvas => getComputedStyle(canvas).opacity")) < FADED


def legend(page: Page) -> list[str]:
    return page.locator("#legend label:visible").all_inner_texts()


def panels(page: Page) -> list[str]:
    return page.locator("aside h2:visible").all_text_contents()


def painted(page: Page, rgb: list[int], selector: str = "#scene") -> np.ndarray:
    """The column and the row of each pixel that has exactly this colour, as shares of the canvas's size."""
    page.evaluate("new Promise(requestAnimationFrame)")
    return np.reshape(json.loads(page.evaluate(PIXELS_OF_COLOUR, [selector, rgb])), (-1, 2))
