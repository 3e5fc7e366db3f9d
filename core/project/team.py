"""Serving a team: the sign-in settings, and the rule that nothing leaves loopback without them."""

import ipaddress
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from casekin.errors import CasekinError
from casekin.project.home import data_folder

_NEEDED = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
_SHORTEST_SECRET = 32


@dataclass(frozen=True)
class Team:
    allowed: tuple[str, ...]
    """Addresses, and whole domains as ``@example.org``, in lower case."""
    host: str
    """The name under which browsers reach the server."""

    def allows(self, email: str) -> bool:
        name, _, domain = email.rpartition("@")
        return bool(name) and (email in self.allowed or f"@{domain}" in self.allowed)


def settings_path() -> Path:
    return data_folder() / "sign-in.toml"


def read_team() -> Team | None:
    """None without a settings file. A faulty one is an error, never an open door."""
    path = settings_path()
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise CasekinError(f"{path} could not be read: {error}. Correct the file.") from None
    auth, allowed = settings.get("auth"), settings.get("allow")
    auth = auth if isinstance(auth, dict) else {}
    if lacking := [key for key in _NEEDED if not (auth.get(key) and isinstance(auth[key], str))]:
        raise CasekinError(f"{path} lacks {', '.join(lacking)} under [auth]. See docs/team.md.")
    if not (allowed and isinstance(allowed, list) and all("@" in str(one) for one in allowed)):
        raise CasekinError(
            f'{path} must list who may sign in, above [auth]: allow = ["name@example.org"].'
        )
    if len(auth["cookie_secret"]) < _SHORTEST_SECRET:
        raise CasekinError(f"{path}: cookie_secret needs {_SHORTEST_SECRET} random characters.")
    address = urlsplit(auth["redirect_uri"])
    if not address.hostname or not (address.scheme == "https" or is_loopback(address.hostname)):
        raise CasekinError(
            f"{path}: redirect_uri must start with https://, or patient data would cross the "
            "network unencrypted. Put Casekin behind a TLS proxy; see docs/team.md."
        )
    return Team(tuple(str(one).strip().lower() for one in allowed), address.hostname)


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False


def team_for(host: str | None) -> Team | None:
    """The team of a server that listens on ``host``. Beyond loopback there must be one."""
    team = read_team()
    if team is None and not is_loopback(host):
        raise CasekinError(
            f"Serving on {host or 'every address'} would show patient data to other computers, "
            f"so it needs sign-in. Set that up in {settings_path()} (see docs/team.md), "
            "or serve on 127.0.0.1."
        )
    return team


def server_options(host: str) -> dict[str, Any]:
    """Streamlit's further settings for serving on ``host``."""
    team = team_for(host)
    if team is None:
        return {}
    if find_spec("authlib") is None:
        raise CasekinError('Sign-in needs an extra package: pip install "casekin[team]".')
    return {"secrets.files": [str(settings_path())], "server.allowedHosts": [team.host]}
