"""One Chromium and one server for all the tests that can share them."""

from contextlib import ExitStack

import pytest

from support.journey import chromium
from support.servers import Process


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright keeps an event loop running, which other tests' own loops cannot share.
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    """Opens a page in a browser of its own."""
    with ExitStack() as stack:

        def open_tab(**options):
            return stack.enter_context(
                browser.new_context(viewport={"width": 1280, "height": 1000}, **options)
            ).new_page()

        yield open_tab


@pytest.fixture(scope="module")
def running(browser, tmp_path_factory):
    server = Process(tmp_path_factory.mktemp("console") / "home")
    try:
        yield server.start()
    finally:
        server.kill()


@pytest.fixture
def server(running):
    yield running
    for agent in running.all("agent"):
        running.op("agent/delete", name=agent["name"])
    assert "Traceback" not in running.output


@pytest.fixture
def visit(tab, server):
    """Opens a path as the owner."""

    def open_path(path, **options):
        page = tab(**options)
        page.request.get(server.op("login/create")["url"])
        page.goto(server.url + path)
        return page

    return open_path
