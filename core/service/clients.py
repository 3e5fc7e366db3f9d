"""A record system that signs its requests, as "Trusting CDS Clients" in CDS Hooks has it.

Its keys come from a file. The address in a token's ``jku`` is never followed.
"""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path

import jwt

from casekin.errors import CasekinError

_ASYMMETRIC = [f"{family}{bits}" for family in ("RS", "ES", "PS") for bits in (256, 384, 512)]
_CLOCKS = 60  # seconds by which two computers may differ
_LONGEST = 3600  # seconds that a token may still have to live, and its id be remembered for


@dataclass(eq=False)
class TrustedClient:
    issuer: str
    address: str
    """The service's own, as the client calls it."""
    keys: jwt.PyJWKSet
    _used: dict[str, float] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "TrustedClient":
        try:
            said = json.loads(path.read_text(encoding="utf-8-sig"))
            client = cls(said["iss"].strip(), said["aud"].rstrip("/"), jwt.PyJWKSet(said["keys"]))
        except OSError as error:
            raise CasekinError(f"{path} could not be read: {error.strerror}.") from None
        except (ValueError, TypeError, KeyError, AttributeError, jwt.PyJWTError):
            raise CasekinError(
                f"{path} must be JSON with the record system's \"iss\", this service's address as "
                '"aud", and its public "keys" as in a JWK Set.'
            ) from None
        if not all(one.get("kid") and not {"d", "k"} & one.keys() for one in said["keys"]):
            raise CasekinError(f'{path} must hold public keys only, each with its "kid".')
        return client

    def objection(self, token: str, path: str) -> str:
        """Empty if ``token`` admits one request for ``path``."""
        try:
            claims = jwt.decode(
                token,
                self.keys[jwt.get_unverified_header(token).get("kid", "")].key,
                _ASYMMETRIC,
                {"require": ["iss", "aud", "exp", "iat", "jti"]},
                audience=self.address + path,
                issuer=self.issuer,
                leeway=_CLOCKS,
            )
        except KeyError:
            return 'The token\'s "kid" is not among the trusted keys.'
        except (jwt.PyJWTError, TypeError, ValueError) as error:
            return f"The signed token was not accepted: {str(error).rstrip('.')}."
        now, end = time.time(), float(claims["exp"]) + _CLOCKS
        if end > now + _LONGEST + 2 * _CLOCKS:
            return "The signed token must expire within an hour."
        while self._used and self._used[oldest := next(iter(self._used))] < now:
            del self._used[oldest]
        if claims["jti"] in self._used:
            return 'The signed token has been used before. Give each request its own "jti".'
        self._used[claims["jti"]] = end
        return ""
