import os
import shutil

import pytest


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := os.environ.get("FEWASK_BROWSER") or shutil.which("chromium")):
        pytest.skip("install Chromium, or set FEWASK_BROWSER to it")
    playwright.expect.set_options(timeout=120_000)
    with playwright.sync_playwright() as started:
        yield started.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a link in a browser profile of its own. No script may fail, or be refused by the page's policy."""
    contexts, faults = [], []

    def open_page(link, **settings):
        contexts.append(context := browser.new_context(**settings))
        context.set_default_timeout(120_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda box: box.accept() if box.type == "beforeunload" else faults.append(box.message))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page = context.new_page()
        page.goto(link)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
