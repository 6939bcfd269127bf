"""Credentials as "the headers to send now", for any HTTP client."""

import asyncio
import base64
import math
import re
import time
from collections import deque
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.net.redaction import redact
from flowc_runtime.spec.config import ApiKey, Auth, BearerToken, OAuth
from flowc_runtime.spec.environment import expand

TOKEN_TIMEOUT = 10.0
_HEADER_NAME = r"[\w!#$%&'*+.^`|~-]+"
_HEADER_VALUE = r"[!-~]([ -~]*[!-~])?"


class Credentials:
    """Reads its variables at once, so that an unset one is a `ConfigError` here.

    `owner` names the service in errors: "the MCP server `bank`". Send the headers
    with redirects off, or only to addresses for which `same_origin` holds.
    """

    def __init__(self, auth: Auth | None, owner: str) -> None:
        self._owner = owner
        self._headers: Mapping[str, str] | None = {}
        self._expires = math.inf
        self._grant: OAuth | None = None
        self._fetch: asyncio.Task[Mapping[str, str]] | None = None
        self._configured: list[str] = []
        self._tokens: deque[str] = deque(maxlen=4)
        match auth:
            case ApiKey(key, name, template):
                value = expand(template, owner).replace("{key}", self._secret(key))
                self._headers = self._header(expand(name, owner), value)
            case BearerToken(token):
                value = f"Bearer {self._secret(token)}"
                self._headers = self._header("Authorization", value)
            case OAuth():
                self._grant = self._expand_grant(auth)
                self._headers = None

    async def headers(self) -> Mapping[str, str]:
        """Raises `CallError` if a token is needed and cannot be had."""
        if self._headers is not None and time.monotonic() < self._expires:
            return self._headers
        if self._fetch is None or self._fetch.done():
            self._fetch = asyncio.create_task(self._renew())
            # Marks a failure as seen, in case every caller has given up by then.
            self._fetch.add_done_callback(lambda t: t.cancelled() or t.exception())
        # Shared by all who wait: one caller's deadline must not cancel it for the rest.
        return await asyncio.shield(self._fetch)

    def invalidate(self, refused: Mapping[str, str]) -> bool:
        """Notes a 401 for what `headers` gave. True if asking again may give better."""
        if self._grant is not None and refused is self._headers:
            self._headers = None
        return self._grant is not None

    @property
    def secrets(self) -> list[str]:
        return [*self._configured, *self._tokens]

    def redact(self, text: str) -> str:
        """`text` without any credential that a server has echoed in it."""
        return redact(text, self.secrets, spare_words=True)

    def _secret(self, reference: str) -> str:
        secret = expand(reference, self._owner).strip()
        if not secret:
            raise ConfigError(f"the credential for {self._owner} is empty")
        self._configured.append(secret)
        return secret

    def _header(self, name: str, value: str) -> Mapping[str, str]:
        if re.fullmatch(_HEADER_NAME, name, re.ASCII) and re.fullmatch(_HEADER_VALUE, value):
            return {name: value}
        raise ConfigError(
            f"the credential for {self._owner} has a character that a header cannot hold"
        )

    def _expand_grant(self, grant: OAuth) -> OAuth:
        owner = self._owner
        try:
            timeout = float(expand(str(grant.timeout or TOKEN_TIMEOUT), owner))
        except ValueError:
            raise ConfigError(f"the OAuth timeout of {owner} is no number") from None
        grant = OAuth(
            http_url(expand(grant.token_url, owner), f"the token service of {owner}"),
            expand(grant.client_id, owner),
            self._secret(grant.client_secret),
            grant.scope and expand(grant.scope, owner),
            grant.audience and expand(grant.audience, owner),
            timeout,
        )
        self._configured.append(_basic(grant))
        return grant

    async def _renew(self) -> Mapping[str, str]:
        assert self._grant is not None
        asked = time.monotonic()
        try:
            token, lifetime = await _request_token(self._grant)
        except CallError as error:
            cause = self.redact(str(error))
            raise CallError(f"no OAuth token for {self._owner}: {cause}") from None
        self._tokens.append(token)
        self._headers = {"Authorization": f"Bearer {token}"}
        # Renewed early, so that it does not expire on its way to the server.
        self._expires = asked + lifetime - min(30, lifetime / 10)
        return self._headers


def http_url(url: str, owner: str) -> str:
    """`url`, checked. The error does not show it, as it may hold a secret."""
    url = url.strip()
    try:
        scheme, host, _ = _origin(url)
        if scheme in ("http", "https") and host and url.isprintable():
            return url
    except ValueError:
        pass
    raise ConfigError(f"the address of {owner} is not an http:// or https:// URL")


def same_origin(first: str, second: str) -> bool:
    try:
        return _origin(first) == _origin(second)
    except ValueError:
        return False


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    default_port = 443 if parts.scheme == "https" else 80
    return parts.scheme, parts.hostname, parts.port or default_port


def _basic(grant: OAuth) -> str:
    pair = f"{grant.client_id}:{grant.client_secret}"
    return base64.b64encode(pair.encode()).decode()


async def _request_token(grant: OAuth) -> tuple[str, float]:
    """An access token, and the seconds for which it is good."""
    import httpx

    form = {"grant_type": "client_credentials", "scope": grant.scope, "audience": grant.audience}
    headers = {"Authorization": f"Basic {_basic(grant)}", "Accept": "application/json"}
    try:
        async with (
            asyncio.timeout(float(grant.timeout or TOKEN_TIMEOUT)),
            httpx.AsyncClient(timeout=None) as http,
        ):
            response = await http.post(
                grant.token_url,
                data={key: value for key, value in form.items() if value},
                headers=headers,
            )
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        cause = type(error).__name__
        raise CallError(f"the token service did not answer ({cause})") from None
    try:
        answer: dict[str, Any] = {**response.json()}
    except (ValueError, TypeError):
        answer = {}
    if not response.is_success:
        code = f" ({answer['error']})" if "error" in answer else ""
        raise CallError(f"the token service answered HTTP {response.status_code}{code}")
    token = answer.get("access_token")
    if not isinstance(token, str) or not re.fullmatch(_HEADER_VALUE, token):
        raise CallError("the token service's answer has no usable `access_token`")
    try:
        return token, float(answer["expires_in"])
    except (KeyError, TypeError, ValueError):
        return token, math.inf  # until a server refuses it
