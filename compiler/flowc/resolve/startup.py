"""Settings that the runtime will refuse, found at build time by asking its own rules."""

import os
import re
from collections.abc import Iterator

from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes.loading import CANNOT_START
from flowc.diagnostics.codes.tools import INVALID_META_KEY
from flowc.load import endpoints
from flowc.load.model import Model
from flowc.load.nodes import Mapping, Node, Text
from flowc.resolve.endpoints import resolve_model, tracker_store
from flowc.resolve.scope import Scope
from flowc_runtime.errors import ConfigError
from flowc_runtime.models.providers import ALIASES
from flowc_runtime.spec.environment import REFERENCE

_LABEL = r"[A-Za-z](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_META_KEY = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*/)?(?:[^\W_](?:[\w.-]*[^\W_])?)?", re.ASCII)
_RESERVED_META_KEY = re.compile(r"progressToken$|(?:[\w-]+\.)?(?:modelcontextprotocol|mcp)[./]")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def check(scope: Scope) -> Iterator[Diagnostic]:
    loaded = scope.loaded
    actions, store = loaded.endpoints.action_endpoint, loaded.endpoints.tracker_store
    callback = loaded.credentials.callback
    agents = [file.configuration for file in loaded.agents.values() if file.configuration]
    auths = [*loaded.mcp_servers.values(), *(agent.auth for agent in agents if agent.auth)]
    addresses = [
        *(server.url for server in loaded.mcp_servers.values()),
        *(auth.oauth.token_url for auth in auths if auth.oauth),
        *(agent.push_notification_url for agent in agents),
        *(address for model in scope.models for address in _bases(model)),
        actions.url if actions and not actions.actions_module else None,
        callback.url if callback else None,
    ]
    for address in filter(None, addresses):
        yield from _address(address)
    services: list[Model | None] = [*auths, *agents, *scope.models, actions, store, callback]
    for service in filter(None, services):
        yield from _variables(service.written.node)
    for name in (auth.header_name for auth in auths if auth.api_key):
        if name and "${" not in name and not _HEADER_NAME.fullmatch(name):
            yield CANNOT_START.at(name.span, f"`{name}` cannot be the name of an HTTP header")
    for model in scope.models:
        yield from _model(model)
    for server in loaded.mcp_servers.values():
        yield from _meta_keys(server.meta_map or endpoints.MetaMap.empty())
    if store and store.type:
        yield from _store(store)
    # An absolute path is one on the machine that runs the assistant.
    cafile = actions.cafile if actions and actions.url else None
    if cafile and "${" not in cafile and not os.path.isabs(cafile) and not loaded.has_file(cafile):
        help = "paths are relative to the project's folder"
        yield CANNOT_START.at(cafile.span, f"there is no file `{cafile}`", help=help)


def _address(address: Text) -> Iterator[Diagnostic]:
    from flowc_runtime.net.credentials import http_url  # late, as it loads asyncio

    # A variable may be a whole address, or any part but the scheme.
    known = "http://host" if address.lstrip().startswith("${") else re.sub(REFERENCE, "1", address)
    try:
        http_url(known, "")
    except ConfigError:
        help = "flowc does not speak gRPC" if address.startswith("grpc") else None
        yield CANNOT_START.at(address.span, "this is not an http:// or https:// URL", help=help)


def _variables(node: Node) -> Iterator[Diagnostic]:
    if not isinstance(node, Text):
        for item in node.values() if isinstance(node, Mapping) else node:
            yield from _variables(item)
    elif found := re.search(r"\$\{(\w+)(:[-=?]?)[^{}]*\}", node):
        message = f"a variable cannot have a default, so `{found[1]}` is never read"
        span = node.span_of(*found.span(2))
        yield CANNOT_START.at(span, message, help=f"write `${{{found[1]}}}`")


def _bases(model: endpoints.ModelConfig) -> Iterator[Text | None]:
    yield model.api_base
    aliased = (model.written.node.get(key) for key in ALIASES["api_base"])
    yield from (node for node in aliased if isinstance(node, Text) and node.value)


def _model(model: endpoints.ModelConfig) -> Iterator[Diagnostic]:
    from flowc_runtime.models import access  # late, as it loads asyncio

    if not (model.broken or model.model or model.model_name or model.deployment):
        yield CANNOT_START.at(model.span, "this model has no `model`", help="add its name")
    try:
        access.check_settings(resolve_model(model), "this model")
    except ConfigError as error:
        cause, _, help = str(error).partition("; ")
        yield CANNOT_START.at(model.span, cause, help=help or None)
    for key in ("extra_headers", "extra_body"):
        if not isinstance(model.extra.get(key) or {}, dict):
            yield CANNOT_START.at(model.at(key), f"`{key}` should be a mapping")


def _store(written: endpoints.TrackerStore) -> Iterator[Diagnostic]:
    from flowc_runtime.host import store_urls  # late, as it loads asyncio

    store = tracker_store(written)
    if store is None or "${" in f"{store.type}{store.dialect}":
        return
    # Whatever would read the environment is left out.
    host = store.host if "://" in (store.host or "") else None
    store = store._replace(host=host, port=None, username=None, password=None)
    if "${" in repr(store):
        store = store._replace(host=None, db=None, query={})
        if host:
            return
    key = "type"
    try:
        if store.type.lower() == "sql":
            key = "url" if host else "query" if store.query else "dialect"
        store_urls.opener(store_urls.url_of(store))
    except ConfigError as error:
        cause, _, help = str(error).replace("USER@", "").partition("; ")  # or it is masked
        yield CANNOT_START.at(
            written.at(key), f"`serve` will not start: {cause}", help=help or None
        )


def _meta_keys(meta: endpoints.MetaMap) -> Iterator[Diagnostic]:
    for key in (*meta.static, *(entry.param for entry in meta.from_slots)):
        if _RESERVED_META_KEY.match(key) and ("/" in key or key == "progressToken"):
            help = "use a prefix of your own, such as `com.example/`"
            yield INVALID_META_KEY.at(key.span, f"MCP reserves `{key}` for itself", help=help)
        elif not _META_KEY.fullmatch(key):
            help = "use letters and digits, with `-`, `_` or `.` between them"
            yield INVALID_META_KEY.at(key.span, f"`{key}` cannot be a key of `_meta`", help=help)
