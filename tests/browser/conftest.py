"""A running dashboard, and browser pages that fail a test on a traceback or an outside request."""

from urllib.parse import urlsplit

import pytest

from tests.browser.dashboard import PATIENCE, SCREEN, chromium, follow_runs, settle, start_server


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One dashboard for all tests. Each page is a browser of its own, and starts empty."""
    server = start_server(tmp_path_factory.mktemp("home"))
    yield server
    server.stop()


@pytest.fixture
def serve(tmp_path_factory):
    """``serve(*arguments, env=, port=, home=)`` starts a further dashboard for this test."""
    started = []

    def serve(*arguments, home=None, **options):
        started.append(start_server(home or tmp_path_factory.mktemp("home"), *arguments, **options))
        return started[-1]

    yield serve
    for server in started:
        server.stop()


@pytest.fixture
def visit(browser):
    """``visit(server, path, **context_options)`` gives a page in a browser with no cookies."""
    contexts, logs, faults = [], [], []

    def check_address(url):
        address = urlsplit(url)
        local = address.scheme in ("data", "blob") or address.hostname in ("localhost", "127.0.0.1")
        if not local or address.path.endswith("/x.png"):  # the image in tests of odd names
            faults.append(f"request for {url}")

    def check_message(message):
        if "Content Security Policy" in message.text:  # a request that the page was refused
            faults.append(message.text)

    def visit(server, path="", **options):
        logs.append((server.log, len(server.log.read_text())))
        contexts.append(browser.new_context(**{"viewport": SCREEN, **options}))
        contexts[-1].on("page", follow_runs)
        contexts[-1].set_default_timeout(PATIENCE * 1000)
        page = contexts[-1].new_page()
        page.on("request", lambda request: check_address(request.url))
        page.on("console", check_message)
        page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
        page.goto(server.link(path))
        settle(page)
        return page

    yield visit
    for context in contexts:
        context.close()
    written = [log.read_text()[start:] for log, start in logs]
    assert not faults + [text for text in written if "Traceback" in text or "failed with" in text]


@pytest.fixture
def page(visit, server):
    """The first page of the shared dashboard."""
    return visit(server)
