"""Chromium and JupyterLab for the browser tests."""

import os

import jupyter_driver
import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="session")
def browser():
    if not jupyter_driver.find_chromium():
        reason = "browser tests need `chromium` on PATH"
        if os.environ.get("CI") == "true":
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    with jupyter_driver.chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def jupyter(browser, tmp_path_factory):
    with jupyter_driver.jupyter_lab(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture
def page(browser):
    """A fresh page. The test fails if it logs an error or opens a dialog, as injected markup would."""
    expect.set_options(timeout=30_000)
    context = browser.new_context(viewport={"width": 1280, "height": 1000})
    opened = context.new_page()
    problems = []
    opened.on("pageerror", lambda error: problems.append(str(error)))
    opened.on("console", lambda message: message.type == "error" and problems.append(message.text))
    opened.on("dialog", lambda dialog: (problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    yield opened
    seen = list(problems)
    jupyter_driver.stop_kernels(opened)
    context.close()
    assert seen == []


@pytest.fixture
def notebook(page, jupyter):
    """`notebook(cells)` writes a notebook, opens it, runs every cell and gives the page."""

    def opened(cells, run=True):
        jupyter_driver.open_notebook(page, jupyter, jupyter_driver.write_notebook(jupyter, cells))
        if run:
            jupyter_driver.run_all(page)
        return page

    return opened
