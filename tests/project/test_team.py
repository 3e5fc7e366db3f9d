import pytest

from casekin import CasekinError
from casekin.project.team import colleagues, read_team, server_options

SETTINGS = """
allow = ["Ana@example.org", "@clinic.example"]
[auth]
redirect_uri = "https://cases.example.org/oauth2callback"
cookie_secret = "0123456789abcdef0123456789abcdef"
client_id = "casekin"
client_secret = "made-up"
server_metadata_url = "https://login.example.org/.well-known/openid-configuration"
"""


@pytest.fixture
def settings(home):
    home.mkdir()
    return home / "sign-in.toml"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "localhost.example.org"])
def test_serving_beyond_loopback_needs_sign_in(host, settings):
    with pytest.raises(CasekinError, match="needs sign-in"):
        server_options(host)
    settings.write_text(SETTINGS)
    assert server_options(host)["server.allowedHosts"] == ["cases.example.org"]


@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "localhost"])
def test_loopback_needs_none(host):
    assert server_options(host) == {}


def test_the_allow_list_takes_addresses_and_whole_domains(settings):
    settings.write_text(SETTINGS)
    allowed = ["ana@example.org", "ben@clinic.example"]
    others = [
        "",
        "ben@example.org",
        "ben@myclinic.example",
        "ana@example.org.test",
        "@clinic.example",
    ]
    assert list(filter(read_team().allows, allowed + others)) == allowed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("allow = [", "allowed = [", "who may sign in"),
        ("client_id", "client", "lacks client_id"),
        ("https://cases", "http://cases", "TLS proxy"),
        ("0123456789abcdef0", "", "32 random characters"),
        ("[auth]", "[auth", "could not be read"),
    ],
)
def test_faulty_settings_stop_the_server_even_on_loopback(settings, old, new, message):
    settings.write_text(SETTINGS.replace(old, new))
    with pytest.raises(CasekinError, match=message):
        server_options("127.0.0.1")


@pytest.mark.parametrize(
    "typed",
    [
        "ana@example.org; ben@clinic.example;",
        "Ana@Example.org;ben@clinic.example",
        "ben@clinic.example, ana@example.org ben@clinic.example",
        'Silva, Ana <ana@example.org>; "Okri; Ben" <ben@clinic.example>',
    ],
)
def test_colleagues_are_read_as_mail_programs_list_them(settings, typed):
    settings.write_text(SETTINGS)
    assert colleagues(typed) == ("ana@example.org", "ben@clinic.example")
    with pytest.raises(CasekinError, match="cy may not sign in"):
        colleagues(f"{typed}; cy")
