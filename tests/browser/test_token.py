"""With no set-up, only a browser that has the printed token gets in."""

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from casekin.project.tokens import kept_token, token_path
from casekin.ui.project import door
from tests.browser.dashboard import settle


def test_no_page_socket_or_file_is_served_without_the_token(server):
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        for path in ("/", "/patient", "/media/a.csv", "/_stcore/host-config", "/?token=wrong"):
            assert http.get(path).status_code == 403
        assert http.put("/_stcore/upload_file/a/b").status_code == 403
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://localhost:{server.port}/_stcore/stream", proxy=None)
        assert http.get(server.link("patient?card=1")).headers["location"] == "/patient?card=1"
        assert http.get("/patient").status_code == 200
    kept = server.home / "dashboard-token"
    assert kept.stat().st_mode & 0o777 == 0o600 and server.link().endswith(kept.read_text())


def test_a_browser_is_asked_once_and_the_launcher_needs_no_typing(server, browser, monkeypatch):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.url}/about")
        page.get_by_label("Address or token").fill(server.link())
        page.keyboard.press("Enter")
        settle(page)
        assert page.url == f"{server.url}/about"
    monkeypatch.setenv("CASEKIN_HOME", str(server.home))
    monkeypatch.setattr(door, "token", door.token.__wrapped__)
    with browser.new_context() as context:
        page = context.new_page()
        address = door.launcher(server.url)
        assert door.token() not in address
        page.goto(address, wait_until="commit")
        expect(page.get_by_role("heading", name="Cases")).to_be_visible()


def test_a_token_lasts_until_others_could_have_read_it(tmp_path, monkeypatch):
    monkeypatch.setenv("CASEKIN_HOME", str(tmp_path))
    first = kept_token("dashboard")
    assert kept_token("dashboard") == first != kept_token("service")
    token_path("dashboard").chmod(0o644)
    assert kept_token("dashboard") != first
