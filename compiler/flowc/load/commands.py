"""MCP servers that `[tool.flowc.servers]` starts with a command."""

import re
from collections.abc import Collection

from flowc.diagnostics.codes.secrets import LITERAL_SECRET
from flowc.diagnostics.secrets import SECRET_OPTION, has_reference, url_credentials
from flowc.load.context import Context
from flowc.load.fields import texts
from flowc.load.nodes import Mapping, Node, Sequence, Text, mapping_at, sequence_at, text_at


def read_command(node: Node, context: Context) -> list[Text]:
    if not isinstance(node, Sequence) or not node:
        raise context.wrong_shape(node, "a list of the program and its arguments")
    command = texts(node, context)
    for before, argument in zip(["", *command], command, strict=False):
        option, equals, _ = argument.partition("=")
        is_value = before.startswith("-") and not argument.startswith("-")
        is_secret = re.fullmatch(SECRET_OPTION, option if equals else before if is_value else "")
        if (is_secret and not has_reference(argument)) or any(url_credentials(argument)):
            message = "a secret in a command must come from the environment"
            context.report(LITERAL_SECRET.at(argument.span, message, help="write `${VAR}` here"))
    return command


def read_variables(node: Node, context: Context) -> list[Text]:
    if isinstance(node, Mapping):
        raise context.wrong_shape(node, "a list of the names of environment variables")
    names = texts(node, context)
    for name in names:
        if not re.fullmatch(r"[^\s${}=]+", name):
            raise context.wrong_shape(name, "only the name of an environment variable")
    return names


def with_started(endpoints: Node | None, started: Collection[Text]) -> Node | None:
    """The endpoints file, as if it listed each of these servers in full: they need no address."""
    if not started:
        return endpoints
    first = next(iter(started))
    place = first.source, first.start, first.end
    endpoints = mapping_at(*place) if endpoints is None else endpoints
    if not isinstance(endpoints, Mapping):
        return endpoints
    listed = endpoints.get("mcp_servers") or ()
    if not isinstance(listed, Sequence | tuple):
        return endpoints

    def word(text: str) -> Text:
        return text_at(text, *place, "verbatim")

    servers, unlisted = sequence_at(*place), dict.fromkeys(started)
    for entry in listed:
        name = entry.get("name") if isinstance(entry, Mapping) else None
        if isinstance(entry, Mapping) and isinstance(name, Text) and name in started:
            unlisted.pop(name, None)
            kept = {key: it for key, it in entry.items() if (key, it) != ("type", "stdio")}
            entry = entry.replaced({word("url"): word(""), **kept} if "url" not in kept else kept)
        servers.append(entry)
    for name in unlisted:
        entry = mapping_at(name.source, name.start, name.end)
        servers.append(entry.replaced({word("name"): name, word("url"): word("")}))
    return endpoints.replaced({**endpoints, word("mcp_servers"): servers})
