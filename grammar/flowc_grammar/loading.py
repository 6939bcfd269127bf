"""What the two parsers share."""

from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer


def load_parser(grammar: str, builder: Transformer[Token, Any]) -> Lark:
    """An LALR parser that builds the tree as it reduces, so it never recurses."""
    text = Path(__file__).with_name(grammar).read_text(encoding="utf-8")
    return Lark(text, parser="lalr", lexer="basic", transformer=builder)


def extent(token: Token) -> tuple[int, int]:
    start = token.start_pos or 0
    return start, start + len(token)
