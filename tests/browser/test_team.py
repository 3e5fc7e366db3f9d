"""Sign-in and sharing, against a mock provider."""

import secrets
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser import job
from tests.browser.dashboard import free_port, settle
from tests.browser.provider import CLIENT, provider

PAGES = [path.stem for path in sorted(Path(__file__).parents[2].glob("pages/*.py"))]
SETTINGS = """
allow = ["ana@example.org", "@clinic.example"]
[auth]
redirect_uri = "http://localhost:{port}/oauth2callback"
cookie_secret = "{secret}"
client_id = "{client}"
client_secret = "made-up"
server_metadata_url = "{metadata}"
"""


@pytest.fixture
def team_server(serve, tmp_path):
    with provider() as metadata:
        home, port = tmp_path / "home", free_port()
        home.mkdir()
        settings = SETTINGS.format(
            port=port, secret=secrets.token_hex(), client=CLIENT, metadata=metadata
        )
        (home / "sign-in.toml").write_text(settings)
        yield serve(home=home, port=port, env={"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"})


def sign_in(page, email, verified=True):
    job.press(page, "Sign in")
    page.get_by_label("Email").fill(email)
    page.get_by_label("Verified").set_checked(verified)
    job.press(page, "Go")
    page.get_by_role("button", name="Sign out").wait_for()
    settle(page)


def share(page, users, answer):
    page.get_by_role("textbox", name="Share with").fill(users)
    job.press(page, "Save sharing")
    expect(page.get_by_text(answer)).to_be_visible()


def test_only_the_allowed_get_in_and_a_project_is_private_until_shared(team_server, visit):
    ana = visit(team_server, "patient")  # the very first request of a fresh server
    for name in ["", *PAGES]:
        expect(ana.get_by_role("heading")).to_have_text(["Sign in to Casekin"])
        ana.goto(f"{team_server.url}/{name}")
    expect(ana.get_by_role("heading")).to_have_text(["Sign in to Casekin"])
    sign_in(ana, "Ana@example.org")
    job.press(ana, job.EXAMPLE)
    ana.get_by_role("tab", name="Saving").click()

    other = visit(team_server)
    for email, verified in (("eve@example.org", True), ("ana@example.org", False)):
        sign_in(other, email, verified)
        expect(other.get_by_role("heading")).to_have_text(["No access"])
        job.press(other, "Sign out")
    sign_in(other, "ben@clinic.example")
    expect(other.get_by_text("Save my work as I go")).to_be_visible()
    expect(other.get_by_text("Recent projects")).to_have_count(0)

    share(ana, "eve@example.org", "may not sign in here")
    share(ana, "ben@clinic.example", "Shared with ben")
    other.reload()
    other.get_by_role("button", name="Open", exact=True).click()
    expect(other.get_by_role("heading", name="Project:")).to_be_visible()
    share(ana, "", "Private to you")
    other.reload()
    expect(other.get_by_text("no longer shared with you")).to_be_visible()
    expect(other.get_by_role("heading", name="Project:")).to_have_count(0)

    # The next person at the same browser finds nothing of the last one's.
    job.press(ana, "Sign out")
    sign_in(ana, "cy@clinic.example")
    expect(ana.get_by_text("Save my work as I go")).to_be_visible()
    expect(ana.get_by_role("heading", name="project")).to_have_count(0)
