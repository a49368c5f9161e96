"""One browser page for all tests of a file."""

import pytest

from support.browser import chromium, new_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def shared_page(browser):
    return new_page(browser)


@pytest.fixture
def page(shared_page, rtpose):
    """The test fails if a script of the page does."""
    errors = []

    def keep(error):
        errors.append(error)

    shared_page.on("pageerror", keep)
    shared_page.set_viewport_size({"width": 1280, "height": 800})
    yield shared_page
    shared_page.remove_listener("pageerror", keep)
    assert errors == []
