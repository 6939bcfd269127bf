"""Keeps secrets out of what is printed.

It works on raw lines, because the file in question may not parse, and it would rather
hide too much than too little.
"""

import re
from collections.abc import Iterator

from flowc.diagnostics.secrets import REFERENCE, SECRET_OPTION, is_group, url_credentials
from flowc.diagnostics.source import Source
from flowc.diagnostics.suggest import suggest
from flowc_runtime.spec.secrets import is_secret_key

_LONGEST_LINE = 4000
_ONLY_A_REFERENCE = re.compile(rf"""\s*["']?(?:\w+ )?{REFERENCE}["']?\s*""")
_SCHEME = re.compile(r"\b(?:Bearer|Basic) +([^\s\"'{$][^\s\"']*)")
_LOGIN = re.compile(r"""[\s"']\w+:([^\s/]+)@\w""")  # in a URL that lacks its scheme
_KEY = re.compile(r"""(?<![\w/.-])(?<!\$\{)(\w[\w-]{2,60})["']?(\s*[:=]\s*|\s+)""")
_USUAL_KEYS = ("api_key", "token", "client_secret", "password", "authorization")
_FLOW_VALUE = re.compile(
    rf"""(?:"(?:\\.|[^"\\])*"|'(?:''|[^'])*'|{REFERENCE}|[^,}}"'])*(?:["'].*)?"""
)
_ENTRY = re.compile(r"""\s*(?:- +)?["']?[\w-]+["']?:(?:\s|$)""")
_OPTION = re.compile(rf"""["'](?:{SECRET_OPTION}=|-{SECRET_OPTION}["'], *["'])([^"']+)""")
_ANCHOR = re.compile(r"(?<!\S)&(\S+)\s+(\S.*)")


def masked_line(source: Source, number: int) -> str:
    """A line with a star for each character that may be secret. Empty if it is huge."""
    if _is_huge(source, number):
        return ""
    return _starred(source.line(number), _secrets(source, number))


def masked_message(message: str, source: Source | None, number: int) -> str:
    """`message` without the secrets of the line that it is about."""
    if source is not None and source.holds_secrets and not _is_huge(source, number):
        line = source.line(number)
        for start, end in _secrets(source, number):
            secret = line[start:end].strip("\"' ")
            # Messages quote in backticks. Starring a word of the prose would reveal the secret.
            if len(secret) > 3 and secret.lower() not in _USUAL_KEYS:
                parts = message.split("`")
                parts[1::2] = [part.replace(secret, "***") for part in parts[1::2]]
                message = "`".join(parts)
    return _starred(message, [found[1:] for found in url_credentials(message)])


def _is_huge(source: Source, number: int) -> bool:
    return source.offset(number + 1, 1) - source.offset(number, 1) > _LONGEST_LINE


def _starred(text: str, stretches: list[tuple[int, int]]) -> str:
    for start, end in stretches:
        text = text[:start] + "*" * (end - start) + text[end:]
    return text


def _secrets(source: Source, number: int) -> list[tuple[int, int]]:
    line = source.line(number)
    found = [credential[1:] for credential in url_credentials(line)]
    found += _values_of_secret_keys(line, source.holds_secrets)
    if source.name.endswith(".toml"):
        found += [option.span(1) for option in _OPTION.finditer(line)]
    if source.holds_secrets:
        found += [scheme.span(1) for scheme in _SCHEME.finditer(line)]
        found += [login.span(1) for login in _LOGIN.finditer(line)]
        # An anchored value may be a secret wherever it is used.
        found += [anchor.span(2) for anchor in _ANCHOR.finditer(line)]
        if _continues_a_secret(source, number):
            found.append((_indent(line), len(line)))
    return [(a, b) for a, b in found if not _ONLY_A_REFERENCE.fullmatch(line, a, b)]


def _values_of_secret_keys(line: str, holds_secrets: bool) -> Iterator[tuple[int, int]]:
    end = 0
    for entry in _KEY.finditer(line):
        key, separator = entry[1], entry[2].strip()
        # With no `:`, it is a key only at the start of an entry; elsewhere it is prose.
        starts_entry = line[: entry.start()].rstrip()[-1:] in ("", "-", ",", "{", "#")
        if entry.start() < end or not (separator or (holds_secrets and starts_entry)):
            continue
        if not (
            _may_be_secret(key) if holds_secrets else key.lower() in (*_USUAL_KEYS, "credentials")
        ):
            continue
        if line.startswith("{", entry.end()) and is_group(key):
            continue
        in_flow = line.count("{", 0, entry.end()) > line.count("}", 0, entry.end())
        value = _FLOW_VALUE.match(line, entry.end()) if in_flow else None
        end = value.end() if value else len(line)
        yield entry.end(), end


def _may_be_secret(key: str) -> bool:
    return is_secret_key(key) or suggest(key, _USUAL_KEYS) is not None


def _continues_a_secret(source: Source, number: int) -> bool:
    """Whether a line is more of the value of a secret key on a line above."""
    line = source.line(number)
    is_entry = _ENTRY.match(line) is not None
    for above in map(source.line, range(number - 1, max(0, number - 200), -1)):
        if not _ENTRY.match(above) or (is_entry and _indent(above) >= _indent(line)):
            continue
        key, _, value = above.partition(":")
        key = key.strip(" \t-\"'")
        if _ONLY_A_REFERENCE.fullmatch(value) or (is_entry and not value.strip() and is_group(key)):
            return False
        return _may_be_secret(key)
    return False


def _indent(line: str) -> int:
    return len(line) - len(re.sub(r"^\s*(?:- +)?", "", line))
