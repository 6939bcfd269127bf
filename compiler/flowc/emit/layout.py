"""Breaks a statement over lines, in a way that black leaves alone.

Black keeps brackets open when their last item has a comma, so a statement either fits
on its line or has an item on each. Black itself is slow, and gets only what is left.
"""

import re
import textwrap
from functools import lru_cache

from flowc.emit.syntax import Brackets, Code, Joined, Labelled, String, escape, labelled, quote

WIDTH = 88
INDENT = "    "

# Other scripts, and emoji, take from none to two columns a character.
_UNSURE_WIDTH = re.compile("[^\x00-\u02ff\u0370-\u0482]")
_WORD = re.compile(r"[^ \n]+ *\n*| +\n*|\n+")


def statement(code: Code, depth: int = 0) -> list[str]:
    return _lay_out(code, depth, "", ())


def branch(test: Code, depth: int) -> list[str]:
    """The head of an `if`."""
    return _lay_out(labelled("if ", test), depth, ":", (f"{INDENT}pass",))


def heading(code: Code) -> list[str]:
    """The head of a `def` or a `class`."""
    return _lay_out(code, 0, ":", (f"{INDENT}pass",))


def decorator(code: Code) -> list[str]:
    return _lay_out(labelled("@", code), 0, "", ("def f():", f"{INDENT}pass"))


def docstring(text: str, depth: int) -> list[str]:
    indent = INDENT * depth
    text = escape(" ".join(text.split())).replace('"', "'")
    if fits(line := f'{indent}"""{text}"""'):
        return [line]
    lines = textwrap.wrap(
        f'"""{text}',
        WIDTH - 3,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line] if len(lines) == 1 else [*lines, f'{indent}"""']


def _lay_out(code: Code, depth: int, suffix: str, rest: tuple[str, ...]) -> list[str]:
    """`rest` is the lines that make a whole statement of it, should black need one."""
    indent = INDENT * depth
    if fits(line := indent + code.flat + suffix):
        return [line]
    writer = _Writer()
    writer.write(indent, "", code, suffix)
    if not writer.unsure:
        return writer.lines
    enclosing = [f"{INDENT * level}if True:" for level in range(depth)]
    source = [*enclosing, *writer.lines, *(indent + line for line in rest)]
    lines = _black("\n".join(source)).split("\n")[:-1]
    return lines[depth : len(lines) - len(rest)]


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.unsure = False  # whether black might lay it out in another way

    def write(self, indent: str, label: str, code: Code, suffix: str) -> None:
        while isinstance(code, Labelled):
            label, code = label + code.label, code.value
        line = indent + label + code.flat + suffix
        if fits(line):
            self.lines.append(line)
        elif isinstance(code, Brackets) and code.items:
            self.unsure |= not _has_magic_comma(code) and not _overflows(line)
            self._brackets(indent, label, code, suffix)
        elif isinstance(code, String):
            self.unsure |= suffix != ","  # black has its own way with assignments
            self._text(indent, label, code, suffix)
        elif label in ("if ", "return ") and (operands := _operands(code, indent + INDENT)):
            self.lines += [f"{indent}{label}(", *operands, f"{indent}){suffix}"]
        else:
            self.unsure = True
            self.lines.append(line)

    def _brackets(self, indent: str, label: str, code: Brackets, suffix: str) -> None:
        head, tail = indent + label + code.opening, indent + code.closing + suffix
        # Black counts one more column where it could add brackets of its own.
        self.unsure |= not (fits(head + " " * (suffix != ",")) and fits(tail))
        self.lines.append(head)
        comma = "," if _has_magic_comma(code) or code.opening == "(" else ""
        for item in code.items:
            self.write(indent + INDENT, "", item, comma)
        self.lines.append(tail)

    def _text(self, indent: str, label: str, code: String, suffix: str) -> None:
        line = indent + label + code.flat + suffix
        inner = indent + INDENT
        pieces = [code.flat]
        if _overflows(inner + code.flat):
            pieces = _pieces(code.text, WIDTH - len(inner))
        if len(pieces) == 1:
            worthwhile = _overflows(line) and fits(inner + code.flat)
        else:
            worthwhile = _overflows(inner + " ".join(pieces))
        if worthwhile and fits(f"{indent}{label}("):
            self.lines.append(f"{indent}{label}(")
            self.lines += [inner + piece for piece in pieces]
            self.lines.append(f"{indent}){suffix}")
        else:
            self.lines.append(line)


def _has_magic_comma(code: Brackets) -> bool:
    """Whether we end these brackets with a comma that makes black keep them open."""
    if len(code.items) > 1 or code.opening in ("[", "{"):
        return True
    return code.opening.endswith("(") and code.opening not in ("(", "frozenset(")


def _pieces(text: str, room: int) -> list[str]:
    """Literals that spell `text` together, cut after spaces and line breaks."""
    has_escapes = len(quote(text)) > len(text) + 2
    pieces = [""]
    for word in _WORD.findall(text):
        last = pieces[-1]
        width = len(quote(last + word)) if has_escapes else len(last) + len(word) + 2
        if last and (width > room or last.endswith("\n")):
            pieces.append(word)
        else:
            pieces[-1] += word
    return [quote(piece) for piece in pieces]


def _operands(test: Code, indent: str) -> list[str] | None:
    """The inside of a long `and` or `or`, where black would put brackets around it."""
    if not isinstance(test, Joined) or not test.flat.isascii():
        return None
    if len(test.operands) == 2 and (test.flat[0] == "(" or test.flat[-1] == ")"):
        return None  # black may open those brackets instead
    if fits(indent + test.flat):
        return [indent + test.flat]
    first, *rest = (operand.flat for operand in test.operands)
    lines = [indent + first, *(f"{indent}{test.operator} {flat}" for flat in rest)]
    return lines if all(map(fits, lines)) else None


def fits(line: str) -> bool:
    if line.isascii():
        return len(line) <= WIDTH
    return len(line) + len(_UNSURE_WIDTH.findall(line)) <= WIDTH


def _overflows(line: str) -> bool:
    return len(line) - len(_UNSURE_WIDTH.findall(line)) > WIDTH


@lru_cache(maxsize=1024)
def _black(source: str) -> str:
    import black

    return black.format_str(source, mode=black.Mode())
