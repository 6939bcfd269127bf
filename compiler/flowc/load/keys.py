"""Compares the keys that were written with those that a model has."""

from typing import NamedTuple

from flowc.codes.loading import MISSING_KEY, UNKNOWN_KEY
from flowc.diagnostics import Diagnostic, Fix
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.load.nodes import Mapping, Text, is_null, text_at
from flowc.load.reading import Reading


class Keys(NamedTuple):
    noun: str
    fields: dict[str, str]  # key: attribute
    unused: tuple[str, ...]
    required: list[str]
    expected: tuple[str, ...]
    guesses: dict[str, str]
    open: bool


def match_keys(
    node: Mapping, name: Text | None, keys: Keys, reading: Reading
) -> tuple[Mapping, set[str]]:
    """Report unknown and missing keys. Returns the node and the fields that it lacks.

    A misspelt required key is one mistake, so the node comes back with it respelt.
    """
    missing = [k for k in (*keys.required, *keys.expected) if is_null(node.get(k))]
    if not missing and node.keys() <= keys.fields.keys():
        return node, set()
    unknown = [k for k in node.names() if k not in keys.fields and k not in keys.unused]
    for key in unknown:
        absent = [k for k in missing if k not in node]
        if meant := meant_key(key, absent, keys.guesses):
            reading.report(misspelt_key(key, meant, keys.noun, keys.required))
            node = respelt(node, key, meant)
            missing.remove(meant)
        elif not keys.open:
            reading.report(_unknown_key(key, node, keys))
    if missing:
        subject = keys.noun if name is None else f"{keys.noun} `{name}`"
        place = node.key(missing[0]) if missing[0] in node else name
        span = (next(iter(node.names()), node) if place is None else place).span
        wanted = listed(missing, "and")
        if all(key in node for key in missing):
            reading.report(MISSING_KEY.at(span, f"{wanted} has no value"))
        else:
            reading.report(MISSING_KEY.at(span, f"{subject} needs {wanted}"))
    return node, {keys.fields[key] for key in missing}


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


def respelt(node: Mapping, key: Text, meant: str) -> Mapping:
    new = text_at(meant, key.source, key.start, key.end, key.style)
    return node.replaced({new if k == key else k: v for k, v in node.items()})


def listed(names: list[str], conjunction: str) -> str:
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def _unknown_key(key: Text, node: Mapping, keys: Keys) -> Diagnostic:
    message = f"{keys.noun} has no key `{key}`, so it is ignored"
    free = [k for k in (*keys.fields, *keys.unused) if k not in node]
    if keys.guesses.get(key) in free:
        help = f"did you mean `{keys.guesses[key]}`?"
        return UNKNOWN_KEY.at(key.span, message, help=help)
    otherwise = f"the keys here are {listed([*keys.fields], 'and')}"
    return unknown_name(UNKNOWN_KEY, key.span, message, key, free, otherwise=otherwise)
