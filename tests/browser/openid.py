"""Django OAuth Toolkit as an OpenID provider: ``python openid.py PORT DATABASE CALLBACK``

The protocol is all its own. Ours is only the form, which signs in whoever is typed into it.
"""

import sys

import django
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.conf import settings
from django.core.management import call_command

port, database, callback = sys.argv[1:]
key = rsa.generate_private_key(65537, 2048).private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
)
APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"]
settings.configure(
    SECRET_KEY="made-up",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    LOGIN_URL="/login",
    INSTALLED_APPS=[*APPS, "oauth2_provider"],
    MIGRATION_MODULES=dict.fromkeys(["auth", "contenttypes", "sessions", "oauth2_provider"]),
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],  # quick
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    OAUTH2_PROVIDER={
        "OIDC_ENABLED": True,
        "OIDC_RSA_PRIVATE_KEY": key.decode(),
        "OIDC_RP_INITIATED_LOGOUT_ENABLED": True,
        "OIDC_RP_INITIATED_LOGOUT_ALWAYS_PROMPT": False,
        "OAUTH2_VALIDATOR_CLASS": f"{__name__}.WithEmail",
        "SCOPES": dict.fromkeys(["openid", "email", "profile"], ""),
    },
)
django.setup()

from django.contrib.auth import login  # noqa: E402
from django.contrib.auth.models import User  # noqa: E402
from django.http import HttpResponse, HttpResponseRedirect  # noqa: E402
from django.urls import include, path  # noqa: E402
from oauth2_provider.models import Application  # noqa: E402
from oauth2_provider.oauth2_validators import OAuth2Validator  # noqa: E402

FORM = """<form method="post"><label>Email <input name="email"></label>
<label><input type="checkbox" name="verified" checked> Verified</label><button>Go</button></form>"""


class WithEmail(OAuth2Validator):
    def get_additional_claims(self, request):
        return {"email": request.user.email, "email_verified": request.user.is_staff}


def sign_in(request):
    if request.method == "GET":
        return HttpResponse(FORM)
    email, verified = request.POST["email"], "verified" in request.POST
    user, _ = User.objects.get_or_create(
        username=f"{email} {verified}", email=email, is_staff=verified
    )
    login(request, user)
    return HttpResponseRedirect(request.GET["next"])


urlpatterns = [path("login", sign_in), path("", include("oauth2_provider.urls"))]

call_command("migrate", run_syncdb=True, verbosity=0)
Application.objects.create(
    client_id="casekin-test",
    client_secret="made-up",
    client_type="confidential",
    authorization_grant_type="authorization-code",
    algorithm="RS256",
    skip_authorization=True,
    redirect_uris=callback,
    post_logout_redirect_uris=callback,
)
call_command("runserver", f"127.0.0.1:{port}", use_reloader=False, skip_checks=True)
