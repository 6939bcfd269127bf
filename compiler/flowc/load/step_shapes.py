"""Tells what kind of step or branch a node is, and rewrites its rarer spellings."""

from flowc.diagnostics.codes.loading import INVALID_STEP, UNUSUAL_SHAPE
from flowc.diagnostics.wording import listed
from flowc.load.keys import meant_key, misspelt_key, respelt
from flowc.load.nodes import Mapping, Node, Sequence, Text, text_at
from flowc.load.reading import Reading, Unusable

KINDS = ["action", "collect", "set_slots", "call", "link", "noop"]
_KIND_GUESSES = {
    **dict.fromkeys(("utter", "response", "say"), "action"),
    **dict.fromkeys(("ask", "question", "collect_information"), "collect"),
}
_ON_ANY_STEP = {"id", "next", "description", "metadata"}


def usual_step(node: Mapping, reading: Reading) -> Mapping:
    """`node` with exactly one key that gives its kind. Raises `Unusable`."""
    node = _rewritten(node, reading) if kinds(node) else _with_a_kind(node, reading)
    kind, *others = kinds(node)
    if others:
        message = f"a step does one thing, but this has `{kind}` and `{others[0]}`"
        help = f"start a new step with `- {others[0]}:`"
        reading.report(INVALID_STEP.at(others[0].span, message, help=help))
        raise Unusable
    return node


def _rewritten(node: Mapping, reading: Reading) -> Mapping:
    noop, collect = node.get("noop"), node.get("collect")
    if noop is not None and len(kinds(node)) > 1:
        unusual(node.key("noop"), "`noop` does nothing beside another kind of step", reading)
        return node.replaced({k: v for k, v in node.items() if k != "noop"})
    if isinstance(noop, Sequence) and "next" not in node:
        key = node.key("noop")
        unusual(key, "branches belong under `next`, beside `noop: true`", reading)
        return respelt(node, key, "next").replaced_with(key, _true_at(key))
    if isinstance(collect, Mapping) and "name" in collect:
        unusual(collect, "write the slot's name directly after `collect:`", reading)
        inner = {k: v for k, v in collect.items() if k != "name"}
        return node.replaced({**inner, **node, "collect": collect["name"]})
    return node


def _with_a_kind(node: Mapping, reading: Reading) -> Mapping:
    if "next" in node and node.keys() <= _ON_ANY_STEP:
        key = first_key(node)
        unusual(key, "a step that only branches should say `noop: true`", reading)
        noop = text_at("noop", key.source, key.start, key.end, key.style)
        return node.replaced_with(noop, _true_at(key))
    # A slip of the keys first: `utter` is a fair guess for `action`, but `collect` has it.
    for guesses in ({}, _KIND_GUESSES):
        for key in node.names():
            if meant := meant_key(key, KINDS, guesses):
                reading.report(misspelt_key(key, meant, "this step", []))
                return respelt(node, key, meant)
    message = f"a step needs one of {listed(KINDS, 'or')}"
    odd = [key for key in node.names() if key not in _ON_ANY_STEP] or node.names()
    reading.report(INVALID_STEP.at(next(iter(odd), node).span, message))
    raise Unusable


def apart(branch: Mapping, reading: Reading) -> list[Mapping]:
    """`branch`, or its two branches if it has `else` beside `if`."""
    if "if" not in branch or "else" not in branch:
        return [branch]
    key = branch.key("else")
    unusual(key, "`else` should be an item of its own: `- else:`", reading)
    first = branch.replaced({k: v for k, v in branch.items() if k != "else"})
    return [first, branch.replaced({key: branch["else"]})]


def is_else(branch: Mapping) -> bool:
    return "if" not in branch and (
        "else" in branch or any(meant_key(key, ["else"], {}) for key in branch)
    )


def kinds(node: Node) -> list[Text]:
    return [k for k in node.names() if k in KINDS] if isinstance(node, Mapping) else []


def is_branch(node: Node | None) -> bool:
    return (
        isinstance(node, Mapping)
        and ("if" in node or "then" in node or "else" in node)
        and not kinds(node)
    )


def first_key(node: Node) -> Text:
    assert isinstance(node, Mapping)
    return node.key("if") if "if" in node else node.names()[0]


def _true_at(key: Text) -> Text:
    return text_at("true", key.source, key.start, key.end, "")


def unusual(node: Node, message: str, reading: Reading) -> None:
    reading.report(UNUSUAL_SHAPE.at(node.span, message))
