"""Which keys of a configuration hold a secret. The compiler goes by the same rule."""

import re

_SECRET_KEY = re.compile(
    r"(?:key|token|auth|authorization|credentials?|cookie|headers|pass|passphrase|pwd)$"
    r"|passw|secret",
    re.IGNORECASE,
)
_HARMLESS_KEY = re.compile(
    r"(?:cache|field|hash|idempotency|index|metadata|model|partition|payload|primary|project"
    r"|public|region|routing|sort|tenant)[-_]?key$"
    r"|(?:bos|eos|max|pad|stop)[-_]?token$|bypass$|[-_](?:file|name|path|url)$",
    re.IGNORECASE,
)


def is_secret_key(key: str) -> bool:
    return _SECRET_KEY.search(key) is not None and not _HARMLESS_KEY.search(key)
