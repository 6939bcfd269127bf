"""Reports literal secrets, and puts `${VAR}` in their place before any model is made.

No later pass can then print a secret or write one into generated code.
"""

import re

from flowc.diagnostics.codes.secrets import LITERAL_CREDENTIAL, LITERAL_SECRET
from flowc.diagnostics.secrets import has_reference, url_credentials
from flowc.load.context import Context
from flowc.load.nodes import Mapping, Node, Sequence, Text, sequence_at
from flowc_runtime.spec.secrets import is_secret_key

_MUST_BE_VARIABLES = ("api_key", "token", "client_secret")
_FREE_FORM = ("static", "headers", "extra_headers", "params", "query")
# The parts of the files that reach generated code, and those that only Rasa reads.
_STRICT = ("mcp_servers", "configuration", "model_groups", "nlg", "pipeline")  # as in Rasa
_COMPILED = (*_STRICT, "action_endpoint", "tracker_store", "callback", "socketio")
_IGNORED = ("lock_store", "event_broker", "vector_store", "timer_store")
_SHORT_NAMES = {"mcp_servers": "mcp", "model_groups": "model", "configuration": "agent"}


def without_secrets(document: Node, context: Context) -> Node:
    if not isinstance(document, Mapping):
        return document
    agent = _name_of(document.get("agent"))
    return document.replaced(
        {
            key: _scrub(node, (key, *agent), context)
            if key in _COMPILED or key in _IGNORED
            else node
            for key, node in document.items()
        }
    )


def _scrub(node: Node, path: tuple[str, ...], context: Context) -> Node:
    if isinstance(node, Mapping):
        return node.replaced({k: _scrub(v, (*path, k), context) for k, v in node.items()})
    if isinstance(node, Sequence):
        items = sequence_at(node.source, node.start, node.end)
        for index, item in enumerate(node):
            name = _name_of(item) or ((str(index + 1),) if index else ())
            items.append(_scrub(item, (*path, *name), context))
        return items
    if path[0] == "pipeline" and "llm" not in path:
        return node
    if _is_literal_secret(node, path):
        return _replace_value(node, path, context)
    return _replace_in_url(node, path, context)


def _is_literal_secret(text: Text, path: tuple[str, ...]) -> bool:
    if not text or text.value is None or isinstance(text.value, bool):
        return False
    if path[-1] == "header_format":
        return "{" not in text
    is_secret = is_secret_key(path[-1]) or "credentials" in path[2:]
    return is_secret and not has_reference(text)


def _replace_value(text: Text, path: tuple[str, ...], context: Context) -> Text:
    key, variable = path[-1], _variable(path)
    if key in _MUST_BE_VARIABLES and path[0] in _STRICT and path[-2] not in _FREE_FORM:
        message = f"`{key}` must come from the environment"
        help = f"write `${{{variable}}}` here, and set that variable where the assistant runs"
        context.report(LITERAL_SECRET.at(text.span, message, help=help))
    else:
        _warn(text, f"`{key}` is written out", path, variable, context)
    return text.replaced(f"${{{variable}}}")


def _replace_in_url(text: Text, path: tuple[str, ...], context: Context) -> Text:
    credentials = [*url_credentials(text)]
    if not credentials:
        return text
    url = str(text)
    for part, start, end in reversed(credentials):
        variable = _variable((*path, part))
        _warn(text, "this URL holds a credential", path, variable, context)
        url = f"{url[:start]}${{{variable}}}{url[end:]}"
    return text.replaced(url)


def _warn(text: Text, message: str, path: tuple[str, ...], variable: str, context: Context) -> None:
    help = "write a `${VAR}` here, to keep it out of version control"
    if path[0] in _COMPILED:
        message += f"; the assistant will read {variable} instead"
        help = f"set {variable} where the assistant runs, or write a `${{VAR}}` here"
    context.report(LITERAL_CREDENTIAL.at(text.span, message, help=help))


def _variable(path: tuple[str, ...]) -> str:
    words = " ".join(("flowc", _SHORT_NAMES.get(path[0], path[0]), *path[1:])).replace(
        " models ", " "
    )
    return "_".join(re.findall(r"[A-Za-z0-9]+", words)).upper()


def _name_of(node: Node | None) -> tuple[str, ...]:
    name = node.get("name", node.get("id")) if isinstance(node, Mapping) else None
    return (name,) if isinstance(name, Text) else ()
