"""OAuth's client-credentials grant, with whichever client authentication the service takes."""

import base64
import math
import time
import uuid
from collections.abc import Callable
from itertools import product
from typing import Any
from urllib.parse import quote_plus

from flowc_runtime.errors import ConfigError
from flowc_runtime.spec.config import OAuth

TIMEOUT = 10.0
MAX_REPLY_BYTES = 1 << 20
_ASSERTION = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


class TokenService:
    """`grant` has its variables expanded. `resource` is asked for unless the service objects.

    Services do not say how they want a client's secret, so each way is tried in turn, and
    the one that works is kept.
    """

    def __init__(self, grant: OAuth, resource: str | None, owner: str) -> None:
        self._grant, method = grant, grant.token_endpoint_auth_method
        id, secret = grant.client_id, grant.client_secret
        self._sign = _signer(grant, owner)
        # RFC 6749 §2.3.1 has both parts form-encoded, and many services do not decode them.
        pairs = dict.fromkeys([f"{quote_plus(id)}:{quote_plus(secret)}", f"{id}:{secret}"])
        basic = [base64.b64encode(pair.encode()).decode() for pair in pairs]
        self.secrets = [quote_plus(secret), *basic]
        logins: list[str | None] = [*basic] if method in (None, "client_secret_basic") else []
        if method != "client_secret_basic":
            logins.append(None)  # in the form
        resources = [grant.resource] if grant.resource else dict.fromkeys([resource, None])
        self._ways = list(product(resources, logins))

    async def token(self) -> tuple[str, float]:
        """An access token, and the seconds for which it is good."""
        from flowc_runtime.net import http

        seconds, ways, refusals = float(self._grant.timeout or TIMEOUT), self._ways.copy(), []
        async with (
            http.deadline(seconds),
            http.Client(MAX_REPLY_BYTES, patience=seconds / 2) as client,
        ):
            while ways:
                resource, login = way = ways.pop(0)
                headers = {"Accept": "application/json"}
                if login:
                    headers["Authorization"] = f"Basic {login}"
                form = self._form(resource, authenticates=not login)
                response = await client.post(self._grant.token_url, data=form, headers=headers)
                try:
                    answer: dict[str, Any] = {**response.json()}
                except (ValueError, TypeError, RecursionError):
                    answer = {}
                if response.is_success:
                    self._ways = list(dict.fromkeys([way, *self._ways]))
                    return _text(answer.get("access_token")), _lifetime(answer)
                code = _text(answer.get("error"))
                refusals.append(f"HTTP {response.status_code}" + (f" ({code})" if code else ""))
                if response.status_code not in (400, 401, 403):
                    break
                if code == "invalid_client":
                    ways = [it for it in ways if it[1] != login]
                elif code == "invalid_target":
                    ways = [it for it in ways if it[0] != resource]
        answers = ", then ".join(dict.fromkeys(refusals))
        raise http.refusal(response, f"it answered {answers}")

    def _form(self, resource: str | None, authenticates: bool) -> dict[str, str]:
        grant = self._grant
        form = {"scope": grant.scope, "audience": grant.audience, "resource": resource}
        if authenticates:
            form["client_id"] = grant.client_id
            if self._sign:
                form |= {"client_assertion_type": _ASSERTION, "client_assertion": self._sign()}
            else:
                form["client_secret"] = grant.client_secret
        return {"grant_type": "client_credentials"} | {k: v for k, v in form.items() if v}


def _signer(grant: OAuth, owner: str) -> Callable[[], str] | None:
    """What makes a client assertion (RFC 7523), if the grant's method wants one."""
    method, key = grant.token_endpoint_auth_method, grant.client_secret
    if "PRIVATE KEY-----" in key and method != "private_key_jwt":
        raise ConfigError(
            f"the `client_secret` of {owner} is a private key, which is never sent;"
            " set `token_endpoint_auth_method: private_key_jwt`"
        )
    if method not in ("private_key_jwt", "client_secret_jwt"):
        return None
    import jwt

    def sign(algorithm: str) -> str:
        now, id = int(time.time()), grant.client_id
        claims = {"iss": id, "sub": id, "aud": grant.token_url, "iat": now, "exp": now + 120}
        header = {"kid": grant.key_id} if grant.key_id else None
        return jwt.encode(claims | {"jti": uuid.uuid4().hex}, key, algorithm, header)

    by_key = ("RS256", "ES256", "ES384", "ES512", "EdDSA")
    for algorithm in by_key if method == "private_key_jwt" else ("HS256",):
        try:
            sign(algorithm)
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            continue  # the key is of another kind
        return lambda: sign(algorithm)
    raise ConfigError(f"the `client_secret` of {owner} is no unencrypted private key in PEM form")


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _lifetime(answer: dict[str, Any]) -> float:
    try:
        return float(answer["expires_in"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return math.inf  # until a server refuses it
