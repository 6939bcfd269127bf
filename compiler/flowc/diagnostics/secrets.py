"""What counts as a secret: messages mask it, and the loader keeps it out of generated code."""

import re
from collections.abc import Iterator

REFERENCE = r"\$\{[A-Za-z_][\w.-]*\}"
SECRET_OPTION = r"(?i:[\w-]{0,60}(?:api[-_]?key|token|secret|password))"  # of a command
_URL_PART = re.compile(
    r"://(?:[^\s/@:]*:(?!(?:\d+|\$\{\w+\})/)(?P<password>\S{1,2000})|(?P<user>[^\s/@:]+))@"
    r"|[?&](?P<name>[\w-]*(?:key|token|secret|password|passwd|pwd|auth|sig|signature))"
    r"""=(?P<value>[^\s&#"']+)""",
    re.IGNORECASE,
)


def is_group(key: str) -> bool:
    """Whether, in a mapping under this secret key, the inner keys decide what is secret."""
    return key.lower().endswith(("auth", "headers"))


def has_reference(text: str) -> bool:
    return re.search(REFERENCE, text) is not None


def url_credentials(text: str) -> Iterator[tuple[str, int, int]]:
    """Each literal credential in the URLs of `text`: what it is, and its offsets."""
    if "/" not in text:
        return
    for found in _URL_PART.finditer(text):
        part = found.lastgroup or ""
        if not re.fullmatch(REFERENCE, found[part]):
            yield found["name"] or part, *found.span(part)
