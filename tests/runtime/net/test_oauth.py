"""Token services differ in how a client is to authenticate, and in what they make of `resource`."""

import base64
from urllib.parse import parse_qsl, unquote_plus

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from starlette.requests import Request
from starlette.responses import JSONResponse

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.net.credentials import Credentials
from flowc_runtime.spec.config import OAuth
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

ID, SECRET = "urn:app:1", "a+b/c= 100%-and-long-enough-to-sign-with"
RESOURCE = "https://bank.example/mcp"


class Issuer:
    """`refuses` gives an error code for a login and a form, or nothing."""

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            request = Request(scope, receive)
            form = dict(parse_qsl((await request.body()).decode()))
            basic = request.headers.get("authorization", "").removeprefix("Basic ")
            login = base64.b64decode(basic).decode()
            self.requests.append((login, form))
            error = self.refuses(login, form)
            answer = {"error": error} if error else {"access_token": "t", "expires_in": 0}
            await JSONResponse(answer, 400 if error else 200)(scope, receive, send)


@pytest.fixture(scope="module")
def server():
    with Server(app := Issuer()) as server:
        app.grant = OAuth(server.url, ID, SECRET)
        yield app


@pytest.fixture
def issuer(server):
    server.requests, server.refuses = [], lambda *_: None
    return server


def decoding(login, form):
    return [*map(unquote_plus, login.split(":", 1))] != [ID, SECRET] and "invalid_client"


def literal(login, form):
    return login != f"{ID}:{SECRET}" and "invalid_client"


def in_the_form(login, form):
    given = login, form.get("client_id"), form.get("client_secret")
    return given != ("", ID, SECRET) and "invalid_request"


def no_resource(code):
    return lambda login, form: "resource" in form and code


@pytest.mark.parametrize(
    ("refuses", "tries"),
    [
        (decoding, 1),
        (literal, 2),
        (in_the_form, 3),
        (no_resource("invalid_target"), 2),
        (no_resource("invalid_request"), 4),
    ],
)
async def test_the_way_that_works_is_found_and_kept(issuer, refuses, tries):
    issuer.refuses = refuses
    credentials = Credentials(issuer.grant, "it", RESOURCE)
    assert await credentials.headers() == {"Authorization": "Bearer t"}
    assert (len(issuer.requests), issuer.requests[0][1]["resource"]) == (tries, RESOURCE)
    await credentials.headers()
    assert len(issuer.requests) == tries + 1


@pytest.mark.parametrize(("method", "tries"), [("basic", 2), ("post", 1)])
async def test_a_named_method_and_resource_are_kept_to(issuer, method, tries):
    issuer.refuses = lambda *_: "invalid_request"
    grant = issuer.grant._replace(
        resource="urn:bank", token_endpoint_auth_method=f"client_secret_{method}"
    )
    with pytest.raises(CallError, match=r"HTTP 400 \(invalid_request\)$"):
        await Credentials(grant, "it", RESOURCE).headers()
    sent = [(bool(login), "client_secret" in it, it["resource"]) for login, it in issuer.requests]
    assert sent == [(method == "basic", method == "post", "urn:bank")] * tries


def pem(key):
    s = serialization
    return key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()).decode()


@pytest.mark.parametrize(
    ("algorithm", "make"),
    [
        ("RS256", lambda: rsa.generate_private_key(65537, 2048)),
        ("ES256", lambda: ec.generate_private_key(ec.SECP256R1())),
        ("ES384", lambda: ec.generate_private_key(ec.SECP384R1())),
        ("EdDSA", ed25519.Ed25519PrivateKey.generate),
        ("HS256", lambda: None),
    ],
)
async def test_a_signed_assertion_stands_in_for_the_secret(issuer, algorithm, make):
    key = make()
    grant = issuer.grant._replace(
        client_secret=pem(key) if key else SECRET,
        token_endpoint_auth_method="private_key_jwt" if key else "client_secret_jwt",
        key_id="k1",
    )
    await Credentials(grant, "it").headers()
    [(login, form)] = issuer.requests
    assert not login and "client_secret" not in form
    signed, checker = form["client_assertion"], key.public_key() if key else SECRET
    claims = jwt.decode(signed, checker, [algorithm], audience=grant.token_url, issuer=ID)
    assert (claims["sub"], jwt.get_unverified_header(signed)["kid"]) == (ID, "k1")


def test_a_key_and_a_secret_are_not_taken_for_each_other(issuer):
    key = pem(ed25519.Ed25519PrivateKey.generate())
    with pytest.raises(ConfigError, match="is a private key, which is never sent"):
        Credentials(issuer.grant._replace(client_secret=key), "it")
    with pytest.raises(ConfigError, match="is no unencrypted private key"):
        Credentials(issuer.grant._replace(token_endpoint_auth_method="private_key_jwt"), "it")
