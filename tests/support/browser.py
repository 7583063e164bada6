"""Reports in headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.conftest import require

PHONE = 375

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_OVERFLOWING = """
[...document.querySelectorAll('main *')]
  .filter(e => !e.closest('.scroll, pre') && e.checkVisibility())
  .filter(e => e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1)
  .map(e => e.outerHTML.slice(0, 80))
"""


@contextmanager
def browser_page(width):
    require(chromium := shutil.which("chromium"), "Chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=_QUIET) as browser,
    ):
        yield browser.new_page(viewport={"width": width, "height": 800})


def overflowing(page):
    """What does not fit the window or its own box. Tables and LaTeX scroll in theirs."""
    return page.evaluate(_OVERFLOWING)
