"""Keeps secrets out of what is printed.

It works on raw lines, because the file in question may not parse, and it would rather
hide too much than too little.
"""

import re
from collections.abc import Iterator

from flowc.diagnostics.source import Source
from flowc.diagnostics.suggest import suggest

_LONGEST_LINE = 4000
_REFERENCE = r"\$\{[A-Za-z_][\w.-]*\}"
_ONLY_A_REFERENCE = re.compile(rf"""\s*["']?(?:\w+ )?{_REFERENCE}["']?\s*""")
_URL_PART = re.compile(
    r"://(?:[^\s/@:]*:(?!(?:\d+|\$\{\w+\})/)(?P<password>\S{1,2000})|(?P<user>[^\s/@:]+))@"
    r"|[?&](?P<name>[\w-]*(?:key|token|secret|password|passwd|pwd|auth|sig|signature))"
    r"""=(?P<value>[^\s&#"']+)""",
    re.IGNORECASE,
)
_SCHEME = re.compile(r"\b(?:Bearer|Basic) +([^\s\"'{$][^\s\"']*)")
_LOGIN = re.compile(r"""[\s"']\w+:([^\s/]+)@\w""")  # in a URL that lacks its scheme
_KEY = re.compile(r"""(?<![\w/.-])(?<!\$\{)(\w[\w-]{2,60})["']?(\s*[:=]\s*|\s+)""")
_SECRET_KEY = re.compile(
    r"(?:key|token|secret|auth|authorization|credentials?|cookie|headers|pass|pwd)$"
    r"|passw|secret",
    re.IGNORECASE,
)
_USUAL_KEYS = ("api_key", "token", "client_secret", "password", "authorization")
_FLOW_VALUE = re.compile(
    rf"""(?:"(?:\\.|[^"\\])*"|'(?:''|[^'])*'|{_REFERENCE}|[^,}}"'])*(?:["'].*)?"""
)
_ENTRY = re.compile(r"""\s*(?:- +)?["']?[\w-]+["']?:(?:\s|$)""")
_ANCHOR = re.compile(r"(?<!\S)&(\S+)\s+(\S.*)")


def has_reference(text: str) -> bool:
    return re.search(_REFERENCE, text) is not None


def url_credentials(text: str) -> Iterator[tuple[str, int, int]]:
    """Each literal credential in the URLs of `text`: what it is, and its offsets."""
    if "/" not in text:
        return
    for found in _URL_PART.finditer(text):
        part = found.lastgroup or ""
        if not re.fullmatch(_REFERENCE, found[part]):
            yield found["name"] or part, *found.span(part)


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
            # Messages quote in backticks. Starring their own words would give it away.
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
    if source.holds_secrets:
        found += [scheme.span(1) for scheme in _SCHEME.finditer(line)]
        found += [login.span(1) for login in _LOGIN.finditer(line)]
        # An anchored value may be a secret wherever it is used.
        found += [anchor.span(2) for anchor in _ANCHOR.finditer(line)]
        if _continues_a_secret(source, number):
            found.append((_indent(line), len(line)))
    return [(a, b) for a, b in found if not _ONLY_A_REFERENCE.fullmatch(line, a, b)]


def _values_of_secret_keys(line: str, wary: bool) -> Iterator[tuple[int, int]]:
    end = 0
    for entry in _KEY.finditer(line):
        key, separator = entry[1], entry[2].strip()
        # With no `:`, it is a key only at the start of an entry; elsewhere it is prose.
        starts_entry = line[: entry.start()].rstrip()[-1:] in ("", "-", ",", "{", "#")
        if entry.start() < end or not (separator or (wary and starts_entry)):
            continue
        if not (_is_secret_key(key) if wary else key.lower() in (*_USUAL_KEYS, "credentials")):
            continue
        if line.startswith("{", entry.end()) and _is_group(key):
            continue
        in_flow = line.count("{", 0, entry.end()) > line.count("}", 0, entry.end())
        value = _FLOW_VALUE.match(line, entry.end()) if in_flow else None
        end = value.end() if value else len(line)
        yield entry.end(), end


def _is_group(key: str, value: str = "") -> bool:
    """Whether it heads a mapping, whose own keys decide what is secret."""
    return not value.strip() and key.lower().endswith(("auth", "headers"))


def _is_secret_key(key: str) -> bool:
    return bool(_SECRET_KEY.search(key) or suggest(key, _USUAL_KEYS))


def _continues_a_secret(source: Source, number: int) -> bool:
    """Whether a line is more of the value of a secret key on a line above."""
    line = source.line(number)
    is_entry = _ENTRY.match(line) is not None
    for above in map(source.line, range(number - 1, max(0, number - 200), -1)):
        if not _ENTRY.match(above) or (is_entry and _indent(above) >= _indent(line)):
            continue
        key, _, value = above.partition(":")
        key = key.strip(" \t-\"'")
        if _ONLY_A_REFERENCE.fullmatch(value) or (is_entry and _is_group(key, value)):
            return False
        return _is_secret_key(key)
    return False


def _indent(line: str) -> int:
    return len(line) - len(re.sub(r"^\s*(?:- +)?", "", line))
