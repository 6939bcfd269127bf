"""Compares the keys that were written with those that a model has."""

from typing import NamedTuple

from flowc.diagnostics import Diagnostic, Fix
from flowc.diagnostics.codes.loading import IGNORED_SETTING, MISSING_KEY, UNKNOWN_KEY
from flowc.diagnostics.suggest import Suggestion, suggest
from flowc.diagnostics.wording import listed
from flowc.load.context import Context, Typo
from flowc.load.nodes import Mapping, Node, Sequence, Text, is_null

_SECTIONS: dict[str | None, str] = {
    "flows": "a file under `data/`",
    **dict.fromkeys(("slots", "responses", "actions", "session_config"), "the domain"),
    **dict.fromkeys(("model_groups", "action_endpoint", "tracker_store"), "endpoints.yml"),
    "guarantees": "guarantees.yml, in the project's folder",
}


class Keys(NamedTuple):
    noun: str
    fields: dict[str, str]  # key: attribute
    unused: tuple[str, ...]
    ignored: dict[str, str]  # those of `unused` that get a warning
    required: list[str]
    expected: tuple[str, ...]
    guesses: dict[str, str]
    open: bool


def match_keys(
    node: Mapping, name: Text | None, keys: Keys, context: Context
) -> tuple[Mapping, set[str]]:
    """Report unknown and missing keys. Returns the node and the fields that it lacks.

    A misspelt required key is one mistake, so the node comes back with it respelt.
    """
    missing = [k for k in (*keys.required, *keys.expected) if is_null(node.get(k))]
    if not missing and node.keys() <= keys.fields.keys():
        return node, set()
    for key in node.names():
        if key in keys.ignored and key not in keys.fields and not is_off(node[key]):
            context.report(ignored_key(key, keys.ignored[key]))
    strays = []
    for key in [k for k in node.names() if k not in keys.fields and k not in keys.unused]:
        if meant := meant_key(key, [k for k in missing if k not in node], keys.guesses):
            context.report(misspelt_key(key, meant, keys.noun, keys.required))
            node = respelt(node, key, meant)
            missing.remove(meant)
        elif not _report_near_miss(key, node, keys, context) and not keys.open:
            strays.append(key)
    subject = keys.noun if name is None else f"{keys.noun} `{name}`"
    if strays and any(key not in node for key in missing):
        # Wrong words for the missing keys, or lines that belong elsewhere: one mistake.
        message = f"{subject} needs {listed(missing, 'and')}, and has no key `{strays[0]}`"
        context.report(MISSING_KEY.at(strays[0].span, message, help=_stray_help(name, keys)))
        context.hide(node)
    else:
        for key in strays:
            context.report(
                UNKNOWN_KEY.at(key.span, _ignored(key, keys), help=_stray_help(key, keys))
            )
        if missing:
            context.report(_missing_keys(missing, subject, name, node))
    return node, {keys.fields[key] for key in missing}


def ignored_key(key: Text, instead: str, help: str | None = None) -> Diagnostic:
    return IGNORED_SETTING.at(key.span, f"flowc ignores `{key}`: {instead}", help=help)


def is_off(node: Node) -> bool:
    """Whether a setting asks for nothing: it is empty, or false."""
    return not node or is_null(node) or (isinstance(node, Text) and node.value is False)


def meant_key(key: str, wanted: list[str], guesses: dict[str, str]) -> str | None:
    if guesses.get(key) in wanted:
        return guesses[key]
    found = suggest(key, wanted)
    return found.name if found else None


def misspelt_key(key: Text, meant: str, noun: str, required: list[str]) -> Diagnostic:
    needs = listed(required, "and") if meant in required else f"`{meant}`"
    return MISSING_KEY.at(
        key.span,
        f"{noun} needs {needs}, and has no key `{key}`",
        help=f"did you mean `{meant}`?",
        fix=Fix(key.span, meant),
    )


def taken_as(node: Mapping, key: Text, meant: str, noun: str, context: Context) -> Mapping:
    """`node` respelt, with a warning: public projects write it so, and its meaning is plain."""
    message = f"{noun} has no key `{key}`, so it is taken as `{meant}`"
    fix = Fix(key.span, meant)
    context.report(UNKNOWN_KEY.at(key.span, message, help=f"write `{meant}`", fix=fix))
    return respelt(node, key, meant)


def respelt(node: Mapping, key: Text, meant: str) -> Mapping:
    new = key.replaced(meant)
    return node.replaced({new if k == key else k: v for k, v in node.items()})


def _missing_keys(missing: list[str], subject: str, name: Text | None, node: Mapping) -> Diagnostic:
    place = node.key(missing[0]) if missing[0] in node else name
    span = (next(iter(node.names()), node) if place is None else place).span
    wanted = listed(missing, "and")
    if all(key in node for key in missing):
        return MISSING_KEY.at(span, f"{wanted} has no value")
    return MISSING_KEY.at(span, f"{subject} needs {wanted}")


def _report_near_miss(key: Text, node: Mapping, keys: Keys, context: Context) -> bool:
    """Warns of `key` if it seems meant for an optional one, and says whether it does."""
    free = [k for k in (*keys.fields, *keys.unused) if k not in node]
    near = suggest(key, free)
    if keys.open:  # any key is welcome, so only a sure typo is worth a word
        meant = near.name if near and (near.confident or len(key) < 4) else None
    elif near and near.confident and isinstance(node[key], Sequence):
        meant = near.name  # `value: [a, b]` is a slot's `values`, not its `initial_value`
    else:
        meant = meant_key(key, free, keys.guesses)
    if meant is None:
        return False
    fix = Fix(key.span, meant)
    sure = fix if near == Suggestion(meant, confident=True) else None
    help = f"did you mean `{meant}`?"
    context.report(UNKNOWN_KEY.at(key.span, _ignored(key, keys), help=help, fix=sure))
    context.typos.append(Typo(str(key), fix))
    return True


def _ignored(key: str, keys: Keys) -> str:
    outcome = "flowc does not read it" if keys.open else "it is ignored"
    return f"{keys.noun} has no key `{key}`, so {outcome}"


def _stray_help(key: str | None, keys: Keys) -> str:
    if key in _SECTIONS:
        return f"`{key}` belongs at the top level of {_SECTIONS[key]}"
    if len(keys.fields) == 1:
        return f"the only key here is {listed(keys.fields, 'and')}"
    return f"the keys here are {listed([*keys.fields], 'and')}"
