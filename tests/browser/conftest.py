"""One Chromium and one JupyterLab for all browser tests.

Each module sets `pytestmark = pytest.mark.xdist_group("browser")`, to share them under xdist.
"""

import pytest

import notebook_host


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if notebook_host.chromium_path() is None:
        pytest.skip("needs chromium on PATH")
    playwright.expect.set_options(timeout=30_000)
    with notebook_host.chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def lab(browser):
    pytest.importorskip("jupyterlab")
    with notebook_host.jupyterlab(browser) as lab:
        yield lab


@pytest.fixture
def open_saved(browser, tmp_path):
    """Opens a view's `to_html` file with the network off, and gives the view's locator."""
    with browser.new_context(offline=True) as context:

        def open_saved(view, **options):
            path = tmp_path / "view.html"
            view.to_html(path, **options)
            page = context.new_page()
            page.goto(path.as_uri())
            return page.locator(".tokwidget")

        yield open_saved
