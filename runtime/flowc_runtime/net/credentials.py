"""Credentials as "the headers to send now", for any HTTP client."""

import asyncio
import math
import re
import time
from collections import deque
from collections.abc import Mapping
from urllib.parse import urlsplit

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.net.oauth import TokenService
from flowc_runtime.net.redaction import excerpt, redact
from flowc_runtime.spec.config import ApiKey, Auth, BearerToken, OAuth
from flowc_runtime.spec.environment import expand, expand_all, number

_HEADER_NAME = r"[\w!#$%&'*+.^`|~-]+"
_HEADER_VALUE = r"[!-~]([ -~]*[!-~])?"


class Credentials:
    """Reads its variables at once, so that an unset one is a `ConfigError` here.

    `owner` names the service in errors: "the MCP server `bank`". `resource` is what an OAuth
    token is asked for, where the grant does not say.
    """

    def __init__(self, auth: Auth | None, owner: str, resource: str | None = None) -> None:
        self._owner = owner
        self._headers: Mapping[str, str] | None = {}
        self._expires = math.inf
        self._issuer: TokenService | None = None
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
                self._issuer = TokenService(self._expand_grant(auth), resource, owner)
                self._configured += self._issuer.secrets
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
        if self._issuer is not None and refused is self._headers:
            self._headers = None
        return self._issuer is not None

    @property
    def secrets(self) -> list[str]:
        return [*self._configured, *self._tokens]

    def conceal(self, secrets: list[str]) -> None:
        """Redact these too."""
        self._configured += secrets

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

    def _expand_grant(self, written: OAuth) -> OAuth:
        owner = self._owner
        grant = OAuth(*expand_all(written, owner))
        return grant._replace(
            token_url=http_url(grant.token_url, f"the token service of {owner}"),
            client_secret=self._secret(written.client_secret),
            timeout=number(written.timeout, f"the OAuth timeout of {owner}"),
        )

    async def _renew(self) -> Mapping[str, str]:
        assert self._issuer is not None
        asked, problem = (
            time.monotonic(),
            f"no OAuth token for {self._owner} from its token service",
        )
        try:
            token, lifetime = await self._issuer.token()
        except CallError as error:
            error.args = (f"{problem}: {excerpt(self.redact(str(error)))}",)
            raise
        if not re.fullmatch(_HEADER_VALUE, token):
            raise CallError(f"{problem}: its answer has no usable `access_token`")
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
