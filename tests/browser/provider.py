"""A mock OpenID provider on loopback. It signs in whoever is typed into its form."""

import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT = "casekin-test"
_FORM = """<h1>Mock provider</h1><form method="post"><label>Email <input name="email"></label>
<label><input type="checkbox" name="verified" checked> Verified</label><button>Go</button></form>"""


@contextmanager
def provider():
    """Gives the address of its metadata."""
    key, grants = ECKey.generate_key("P-256", {"kid": "only"}), {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = urlsplit(self.path).path
            if path == "/authorize":
                self.answer(_FORM, "text/html")
            elif path == "/keys":
                self.answer(json.dumps({"keys": [key.as_dict(private=False)]}))
            else:
                self.answer(json.dumps(metadata))

        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            if self.path == "/token":
                token = jwt.encode({"alg": "ES256", "kid": "only"}, grants.pop(form["code"]), key)
                self.answer(
                    json.dumps({"access_token": "-", "token_type": "Bearer", "id_token": token})
                )
                return
            asked, code = dict(parse_qsl(urlsplit(self.path).query)), secrets.token_hex()
            grants[code] = {
                "iss": issuer,
                "aud": CLIENT,
                "sub": form["email"],
                "email": form["email"],
                "email_verified": "verified" in form,
                "nonce": asked["nonce"],
                "iat": int(time.time()),
                "exp": int(time.time()) + 3600,
            }
            back = urlencode({"code": code, "state": asked["state"]})
            self.send_response(303)
            self.send_header("Location", f"{asked['redirect_uri']}?{back}")
            self.end_headers()

        def answer(self, text, kind="application/json"):
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        issuer = f"http://127.0.0.1:{server.server_port}"
        metadata = {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/authorize",
            "token_endpoint": f"{issuer}/token",
            "jwks_uri": f"{issuer}/keys",
            "id_token_signing_alg_values_supported": ["ES256"],
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{issuer}/.well-known/openid-configuration"
        finally:
            server.shutdown()
