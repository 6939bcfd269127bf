"""Rasa's way to describe a URL that is posted to: the action server, the callback channel."""

import ssl

import httpx2

from flowc_runtime.errors import ConfigError
from flowc_runtime.net.http import Client
from flowc_runtime.spec import environment
from flowc_runtime.spec.config import ActionEndpoint

MAX_REPLY_BYTES = 16 << 20


def open_endpoint(
    written: ActionEndpoint, owner: str, patience: float
) -> tuple[Client, httpx2.URL]:
    """A client that posts JSON with the endpoint's credentials, and the URL to post to."""
    endpoint = ActionEndpoint(*environment.expand_all(written, owner))
    params = dict(endpoint.params)
    if endpoint.token:
        params[endpoint.token_name] = endpoint.token
    try:
        url = httpx2.URL((endpoint.url or "").strip())
        if url.scheme not in ("http", "https") or not url.host:
            raise ConfigError(f"the URL of {owner} must start with http or https")
        headers = httpx2.Headers(dict(endpoint.headers))
        headers["Content-Type"] = "application/json"
        client = Client(
            MAX_REPLY_BYTES,
            patience=patience,
            headers=headers,
            auth=httpx2.BasicAuth(*endpoint.basic_auth) if endpoint.basic_auth else None,
            verify=_trusting(endpoint.cafile, owner),
        )
        return client, url.copy_merge_params(params) if params else url
    except (httpx2.InvalidURL, ValueError):
        raise ConfigError(f"the URL or a header of {owner} is invalid") from None


def _trusting(cafile: str | None, owner: str) -> ssl.SSLContext | bool:
    try:
        return ssl.create_default_context(cafile=cafile) if cafile else True
    except OSError as error:
        raise ConfigError(f"the `cafile` of {owner} is unusable: {error}") from None
