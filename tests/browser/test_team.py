"""Sign-in and sharing, against a third party's OpenID provider and behind nginx, on loopback."""

import secrets
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from casekin.project.files import open_file
from tests.browser import job
from tests.browser.dashboard import free_port, settle
from tests.browser.provider import nginx, provider
from tests.cohorts import clinic_frame

PAGES = [path.stem for path in sorted(Path(__file__).parents[2].glob("pages/*.py"))]
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
SETTINGS = """
allow = ["ana@example.org", "@clinic.example"]
[auth]
redirect_uri = "{address}/oauth2callback"
cookie_secret = "{secret}"
client_id = "casekin-test"
client_secret = "made-up"
server_metadata_url = "http://127.0.0.1:{provider}/.well-known/openid-configuration"
"""


@pytest.fixture
def serve_team(serve, tmp_path):
    """``serve_team(address)`` gives the server, and the provider that it asks as a context."""

    def serve_team(address=None):
        home, port, asked = tmp_path / "home", free_port(), free_port()
        home.mkdir()
        address = address or f"http://localhost:{port}"
        settings = SETTINGS.format(address=address, secret=secrets.token_hex(), provider=asked)
        (home / "sign-in.toml").write_text(settings)
        direct = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        server = replace(serve(home=home, port=port, env=direct), address=address)
        return server, provider(tmp_path, asked, address)

    return serve_team


@pytest.fixture
def running():
    with ExitStack() as stack:
        yield stack.enter_context


def sign_in(page, email, verified=True):
    job.press(page, "Sign in")
    page.get_by_label("Email").fill(email)
    page.get_by_label("Verified").set_checked(verified)
    job.press(page, "Go")
    page.get_by_role("button", name="Sign out").wait_for()
    settle(page)


def sign_out(page):
    job.press(page, "Sign out")
    expect(page.get_by_role("heading")).to_have_text(["Sign in to Casekin"])


def share(page, users, answer):
    page.get_by_role("textbox", name="Share with").fill(users)
    page.get_by_role("button", name="Share", exact=True).click()
    expect(page.get_by_text(answer)).to_be_visible()


def open_saving(page):
    page.get_by_role("tab", name="Saving").click()
    page.get_by_role("button", name="Download a copy").wait_for()
    settle(page)


def downloads_of(page):
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    return downloads


def test_only_the_allowed_get_in_and_only_while_a_project_is_shared(serve_team, running, visit):
    server, openid = serve_team()
    running(openid)
    ana = visit(server, "patient")  # the very first request of a fresh server
    for name in PAGES:
        expect(ana.get_by_role("heading")).to_have_text(["Sign in to Casekin"])
        ana.goto(f"{server.url}/{name}")
    expect(ana.get_by_role("heading")).to_have_text(["Sign in to Casekin"])
    sign_in(ana, "Ana@example.org")
    job.press(ana, job.EXAMPLE)
    open_saving(ana)

    other = visit(server)
    for email, verified in (("eve@example.org", True), ("ana@example.org", False)):
        sign_in(other, email, verified)
        expect(other.get_by_role("heading")).to_have_text(["No access"])
        sign_out(other)
    sign_in(other, "ben@clinic.example")
    expect(other.get_by_text("Save my work as I go")).to_be_visible()
    expect(other.get_by_text("Recent projects")).to_have_count(0)

    share(ana, "eve@example.org", "may not sign in here")
    share(ana, "ben@clinic.example; cy@clinic.example", "Shared with ben")
    other.reload()
    other.get_by_role("button", name="Open", exact=True).click()
    open_saving(other)
    taken = downloads_of(other)
    ana.get_by_role("button", name="Remove").first.click()
    expect(ana.get_by_text("Shared with ben")).to_have_count(0)
    job.press(other, "Download a copy")
    expect(other.get_by_text("no longer shared with you")).to_be_visible()
    expect(other.get_by_role("heading", name="Project:")).to_have_count(0)

    settings = server.home / "sign-in.toml"
    settings.write_text(settings.read_text().replace("ana@example.org", "di@example.org"))
    also_taken = downloads_of(ana)
    job.press(ana, "Download a copy")
    expect(ana.get_by_role("heading")).to_have_text(["No access"])
    assert taken == also_taken == []


@pytest.mark.skipif(NGINX is None, reason="nginx is not installed; .ci/run installs it")
def test_behind_nginx_with_tls_work_goes_through_and_signing_out_ends_every_tab(
    serve_team, visit, tmp_path
):
    server, openid = serve_team(f"https://localhost:{(port := free_port())}")
    clinic_frame(300).assign(note="many words " * 400).to_csv(
        table := tmp_path / "Cardio v1.2 2026.csv", index=False
    )
    assert table.stat().st_size > 2**20  # nginx's own limit
    with openid, nginx(NGINX, tmp_path, port, server.port):
        ana = visit(server, ignore_https_errors=True)
        sign_in(ana, "ana@example.org")
        assert ana.url.startswith("https://")
        assert [c["secure"] for c in ana.context.cookies() if "casekin" in c["name"]] == [True]
        ana.locator("input[type=file]").first.set_input_files(table)
        open_saving(ana)
        with ana.expect_download() as download:
            job.press(ana, "Download a copy")
        assert download.value.suggested_filename == "Cardio v1.2 2026.casekin"
        assert open_file(download.value.path()).about.cases == 300

        # One tab is told by the browser. The other is not, and is stopped by the server.
        told, untold = ana.context.new_page(), ana.context.new_page()
        untold.add_init_script("window.BroadcastChannel = class { close() {} postMessage() {} }")
        for tab in (told, untold):
            tab.goto(server.url)
            open_saving(tab)
        taken, cookies = downloads_of(untold), ana.context.cookies()
        sign_out(ana)
        expect(told.get_by_role("heading")).to_have_text(["Sign in to Casekin"])
        sign_in(ana, "cy@clinic.example")
        expect(ana.get_by_text("Save my work as I go")).to_be_visible()
        expect(ana.get_by_role("heading", name="project")).to_have_count(0)
        job.press(untold, "Download a copy")
        expect(untold.get_by_role("heading")).to_have_text(["Sign in to Casekin"])
        assert taken == []

        # A browser that restores its session comes back with the cookies that it had.
        restored = visit(server, ignore_https_errors=True, storage_state={"cookies": cookies})
        expect(restored.get_by_role("heading")).to_have_text(["Sign in to Casekin"])
        sign_in(restored, "ana@example.org")
        expect(restored.get_by_role("heading", name="Project: Cardio")).to_be_visible()


@pytest.mark.skipif(NGINX is None, reason="nginx is not installed; .ci/run installs it")
def test_behind_nginx_roles_hold_and_a_passphrase_ends_with_the_sign_in(
    serve_team, visit, tmp_path
):
    server, openid = serve_team(f"https://localhost:{(port := free_port())}")
    clinic_frame(30).to_csv(table := tmp_path / "ward.csv", index=False)
    with openid, nginx(NGINX, tmp_path, port, server.port):
        ana, ben = (visit(server, ignore_https_errors=True) for _ in range(2))
        sign_in(ana, "ana@example.org")
        ana.locator("input[type=file]").first.set_input_files(table)
        open_saving(ana)
        job.choose(ana, "Role", "May only read")
        share(ana, "ben@clinic.example", "who may only read")
        (path,) = server.home.glob("projects/*.casekin")

        sign_in(ben, "ben@clinic.example")
        ben.get_by_role("button", name="Open", exact=True).click()
        expect(ben.get_by_text("Read-only")).to_be_visible()
        expect(ben.get_by_role("tab", name="Erase a patient")).to_have_count(0)
        revision = open_file(path).about.revision
        job.choose(ben, "Outcome", "smoker")
        expect(ben.get_by_text("but not change it")).to_be_in_viewport()
        with ben.expect_download():
            job.press(ben, "Download the whole history")
        last = open_file(path).entries()[0]
        assert (last.who, last.action) == ("ben@clinic.example", "export")
        assert open_file(path).about.revision == revision

        # A second tab still lists Ben after he has been removed.
        second = ana.context.new_page()
        second.goto(server.url)
        open_saving(second)
        job.press(ana, "Remove")
        expect(ana.get_by_text("Private to you")).to_be_visible()
        share(second, "cy@clinic.example", "nothing was written")
        second.get_by_role("button", name="Share", exact=True).click()
        expect(second.get_by_text("Shared with cy")).to_be_visible()
        assert open_file(path).about.shared_with == ("cy@clinic.example",)

        job.press(second, "Set a passphrase")
        for label in ("New passphrase", "The same again"):
            second.get_by_role("textbox", name=label).fill("correct horse")
        job.press(second, "Protect the project")
        expect(second.get_by_text("encrypted, on this server")).to_be_visible()
        sign_out(second)
        sign_in(second, "ana@example.org")
        expect(second.get_by_role("heading")).to_have_text(["Passphrase"])
        second.get_by_role("textbox", name="Passphrase").fill("correct horse")
        second.keyboard.press("Enter")
        expect(second.get_by_role("heading", name="Project: ward")).to_be_visible()


def test_with_the_provider_down_the_page_says_so_and_works_once_it_is_back(serve_team, visit):
    server, openid = serve_team()
    page = visit(server)
    job.press(page, "Sign in")
    expect(page.get_by_text("sign-in service could not be reached")).to_be_visible()
    with openid:
        sign_in(page, "ana@example.org")
    expect(page.get_by_text("Signed in as ana")).to_be_visible()
