"""The one place where a name from a project becomes a Python identifier."""

import keyword
import re
from collections.abc import Iterable
from unicodedata import ucd_3_2_0 as unicode  # the same under every Python

MAX_LENGTH = 100

_NOT_A_WORD = re.compile(r"[^A-Za-z0-9_]+")
_RESERVED_BY_WINDOWS = {"con", "prn", "aux", "nul"} | {
    f"{port}{number}" for port in ("com", "lpt") for number in range(10)
}


class Namespace:
    """Hands out distinct identifiers."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = {*keyword.kwlist, *reserved}
        self._next_number: dict[str, int] = {}

    def claim(self, name: str, kind: str) -> str:
        """`kind` goes before a name that cannot start an identifier: `slot_2fa`."""
        return self._distinct(self._spell(name, kind))

    def claim_all(self, names: Iterable[str], kind: str) -> dict[str, str]:
        """A name that is already an identifier keeps it, whatever the order."""
        spelled = {name: self._spell(name, kind) for name in names}
        order = sorted(spelled, key=lambda n: (n != spelled[n] or n in self._taken, n))
        return {name: self._distinct(spelled[name]) for name in order}

    def _spell(self, name: str, kind: str) -> str:
        is_word = name.isascii() and name.isidentifier()  # as nearly all are
        return _started(name if is_word else _NOT_A_WORD.sub(_letters, name), kind)

    def _distinct(self, wanted: str) -> str:
        name = f"{wanted}_" if keyword.iskeyword(wanted) else wanted
        while name in self._taken:
            number = self._next_number.get(wanted, 2)
            self._next_number[wanted] = number + 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name


class ModuleNames(Namespace):
    """Lower-case ASCII, which every file system can hold and tell apart."""

    def __init__(self) -> None:
        super().__init__(_RESERVED_BY_WINDOWS)

    def _spell(self, name: str, kind: str) -> str:
        decomposed = unicode.normalize("NFKD", name.replace("ß", "ss"))
        plain = "".join(c for c in decomposed if not unicode.combining(c))
        return _started(_NOT_A_WORD.sub("_", plain).lower(), kind)


def camel_case(name: str) -> str:
    words = re.findall("[A-Za-z0-9]+", name)
    return "".join(word[0].upper() + word[1:] for word in words)


def _letters(found: re.Match[str]) -> str:
    """Keeps the letters of other alphabets, and makes `_` of the rest."""
    kept = (c if _is_letter(c) else "_" for c in found[0])
    return re.sub("_+", "_", unicode.normalize("NFKC", "".join(kept)))


def _is_letter(character: str) -> bool:
    return (
        unicode.category(character) in ("Lu", "Ll", "Lo")
        and unicode.normalize("NFKC", character) == character
        and character.isidentifier()
    )


def _started(word: str, kind: str) -> str:
    if not word[:1].isalpha():
        separator = "" if kind[0].isupper() else "_"
        word = f"{kind}{separator}{word.lstrip('_')}".rstrip("_")
    return word[:MAX_LENGTH]
