"""Reports literal secrets, and puts `${VAR}` in their place before any model is made.

No later pass can then print a secret or write one into generated code.
"""

import re

from flowc.diagnostics.codes.secrets import LITERAL_CREDENTIAL, LITERAL_SECRET
from flowc.diagnostics.masking import has_reference, url_credentials
from flowc.load.nodes import Mapping, Node, Sequence, Text, sequence_at, text_at
from flowc.load.reading import Reading

_MUST_BE_VARIABLES = ("api_key", "token", "client_secret")
_CREDENTIAL = re.compile(
    r"(?:^|[-_])(?:password|passwd|secret|token|authorization|cookie"
    r"|(?:api|access|secret|private|subscription)[-_]?key)$",
    re.IGNORECASE,
)
_FREE_FORM = ("static", "headers", "extra_headers", "params", "query")
# The parts of the files that reach generated code, and those that only Rasa reads.
_STRICT = ("mcp_servers", "configuration", "model_groups", "nlg", "pipeline")  # as in Rasa
_COMPILED = (*_STRICT, "action_endpoint", "tracker_store", "callback")
_IGNORED = ("lock_store", "event_broker", "vector_store", "timer_store")
_SHORT_NAMES = {"mcp_servers": "mcp", "model_groups": "model", "configuration": "agent"}


def without_secrets(document: Node, reading: Reading) -> Node:
    if not isinstance(document, Mapping):
        return document
    agent = _name_of(document.get("agent"))
    return document.replaced(
        {
            key: _scrub(node, (key, *agent), reading)
            if key in _COMPILED or key in _IGNORED
            else node
            for key, node in document.items()
        }
    )


def _scrub(node: Node, path: tuple[str, ...], reading: Reading) -> Node:
    if isinstance(node, Mapping):
        return node.replaced({k: _scrub(v, (*path, k), reading) for k, v in node.items()})
    if isinstance(node, Sequence):
        items = sequence_at(node.source, node.start, node.end)
        for index, item in enumerate(node):
            name = _name_of(item) or ((str(index + 1),) if index else ())
            items.append(_scrub(item, (*path, *name), reading))
        return items
    if path[0] == "pipeline" and "llm" not in path:
        return node
    if _is_literal_secret(node, path[-1]):
        return _replace_value(node, path, reading)
    return _replace_in_url(node, path, reading)


def _is_literal_secret(text: Text, key: str) -> bool:
    if not text or text.value is None or isinstance(text.value, bool):
        return False
    if key == "header_format":
        return "{" not in text
    return _CREDENTIAL.search(key) is not None and not has_reference(text)


def _replace_value(text: Text, path: tuple[str, ...], reading: Reading) -> Text:
    key, variable = path[-1], _variable(path)
    if key in _MUST_BE_VARIABLES and path[0] in _STRICT and path[-2] not in _FREE_FORM:
        message = f"`{key}` must come from the environment"
        help = f"write `${{{variable}}}` here, and set that variable where the assistant runs"
        reading.report(LITERAL_SECRET.at(text.span, message, help=help))
    else:
        _warn(text, f"`{key}` is written out", path, variable, reading)
    return _rewritten(text, f"${{{variable}}}")


def _replace_in_url(text: Text, path: tuple[str, ...], reading: Reading) -> Text:
    credentials = [*url_credentials(text)]
    if not credentials:
        return text
    url = str(text)
    for part, start, end in reversed(credentials):
        variable = _variable((*path, part))
        _warn(text, "this URL holds a credential", path, variable, reading)
        url = f"{url[:start]}${{{variable}}}{url[end:]}"
    return _rewritten(text, url)


def _warn(text: Text, message: str, path: tuple[str, ...], variable: str, reading: Reading) -> None:
    help = "write a `${VAR}` here, to keep it out of version control"
    if path[0] in _COMPILED:
        message += f"; the assistant will read {variable} instead"
        help = f"set {variable} where the assistant runs, or write a `${{VAR}}` here"
    reading.report(LITERAL_CREDENTIAL.at(text.span, message, help=help))


def _variable(path: tuple[str, ...]) -> str:
    words = " ".join(("flowc", _SHORT_NAMES.get(path[0], path[0]), *path[1:])).replace(
        " models ", " "
    )
    return "_".join(re.findall(r"[A-Za-z0-9]+", words)).upper()


def _name_of(node: Node | None) -> tuple[str, ...]:
    name = node.get("name", node.get("id")) if isinstance(node, Mapping) else None
    return (name,) if isinstance(name, Text) else ()


def _rewritten(text: Text, value: str) -> Text:
    return text_at(value, text.source, text.start, text.end, text.style)
