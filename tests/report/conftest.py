import os
import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser):
    """Opens a page's text. The page may ask for nothing, and may raise no error."""
    page, trouble = browser.new_page(), []
    for event in "console", "pageerror", "dialog", "request":
        page.on(event, lambda happening: trouble.append(happening))

    def open_page(text):
        page.set_content(text)
        return page

    yield open_page
    page.close()
    assert trouble == []
