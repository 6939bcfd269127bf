"""Turns the text of a condition into its syntax tree."""

import math
import re
import warnings
from functools import cache, lru_cache
from typing import Literal, cast

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from flowc_grammar import conditions as tree
from flowc_grammar.advice import explain
from flowc_grammar.conditions import Expression, Operator, Scalar
from flowc_grammar.errors import ParseError, RegexError
from flowc_grammar.loading import extent, load_parser
from flowc_grammar.templates import Placeholder, Template, parse_template

MAX_DEPTH = 32
MAX_LENGTH = 100_000

_NAME_PART = re.compile(r"(?:^|\.)((?:\{\{[^{}]*\}\}|[^.])*)")
_CONSTANTS = {"true": True, "false": False, "null": None}


@lru_cache(maxsize=4096)
def parse_condition(text: str) -> Expression:
    """Raises `ParseError` for anything that is not a condition."""
    if len(text) > MAX_LENGTH:
        message = f"this condition is longer than {MAX_LENGTH:,} characters"
        raise ParseError(message, 0, 1, "move the test into a custom action")
    try:
        condition = cast(Expression, _parser().parse(text))
    except UnexpectedInput as error:
        raise explain(text, error) from None
    _refuse_deep_nesting(condition)
    return condition


@cache
def _parser() -> Lark:
    return load_parser("conditions.lark", _Builder())


def _refuse_deep_nesting(condition: Expression) -> None:
    level = [condition]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in tree.children(node)]
        if not level:
            return
    raise ParseError(
        f"this condition is nested more than {MAX_DEPTH} levels deep",
        level[0].start,
        level[0].end,
        "split it into several branches",
    )


@v_args(inline=True)
class _Builder(Transformer[Token, Expression]):
    def expression(self, *items: Expression | Token) -> Expression:
        operands = cast(list[Expression], list(items[::2]))
        words = [str(word).lower() for word in items[1::2]]
        while words:
            word, run = words[-1], [operands.pop()]
            while words and words[-1] == word:
                words.pop()
                run.append(operands.pop())
            run.reverse()
            operator: Literal["and", "or"] = "and" if word == "and" else "or"
            operands.append(tree.Logical(run[0].start, run[-1].end, operator, tuple(run)))
        return operands[0]

    def negation(self, keyword: Token, operand: Expression) -> Expression:
        return tree.Not(extent(keyword)[0], operand.end, operand)

    def operator(self, symbol: Token, negated: Token | None = None) -> str:
        if negated:
            return "!="
        return "==" if symbol.type == "IS" or symbol == "=" else str(symbol)

    def comparison(self, left: Expression, operator: Operator, right: Expression) -> Expression:
        return tree.Comparison(left.start, right.end, operator, left, right)

    def contains(self, left: Expression, _: Token, right: Expression) -> Expression:
        item = _scalar(
            right,
            "`contains` looks for one name, text or number",
            'the collection goes on the left: `{"a" "b"} contains slots.x`',
        )
        return tree.Contains(left.start, right.end, left, item)

    def matches(self, left: Expression, _: Token, right: Expression) -> Expression:
        return tree.Matches(left.start, right.end, left, _pattern(right))

    def name(self, token: Token) -> Expression:
        start, end = extent(token)
        if "{" not in token:
            return tree.Name(start, end, tuple(token.split(".")))
        first, *rest = (
            parse_template(part[1], start + part.start(1)) for part in _NAME_PART.finditer(token)
        )
        match first:
            case Template(pieces=(Placeholder(path=path),)):
                return tree.Name(start, end, ("context", *path, *rest))
        return tree.Name(start, end, (first, *rest))

    def string(self, token: Token) -> Expression:
        start, end = extent(token)
        return tree.String(start, end, parse_template(token[1:-1], start + 1))

    def number(self, token: Token) -> Expression:
        if math.isinf(float(token)):
            raise ParseError("this number is too large", *extent(token))
        return tree.Number(*extent(token), float(token))

    def constant(self, token: Token) -> Expression:
        word = token.casefold()
        if word in _CONSTANTS:
            return tree.Constant(*extent(token), _CONSTANTS[word])
        return (tree.Empty if word == "empty" else tree.Undefined)(*extent(token))

    def group(self, opening: Token, inner: Expression, closing: Token) -> Expression:
        return tree.Group(extent(opening)[0], extent(closing)[1], inner)

    def set(self, opening: Token, *rest: Expression | Token) -> Expression:
        items = tuple(
            _scalar(item, "a set holds only names, text, numbers and constants")
            for item in cast(tuple[Expression, ...], rest[:-1])
        )
        return tree.Set(extent(opening)[0], extent(cast(Token, rest[-1]))[1], items)


def _scalar(node: Expression, message: str, advice: str | None = None) -> Scalar:
    inner = tree.ungrouped(node)
    if not isinstance(inner, Scalar):
        raise ParseError(message, node.start, node.end, advice)
    return inner


def _pattern(node: Expression) -> tree.String:
    """pypred takes the word after `matches` as it is written, less any quotes."""
    match tree.ungrouped(node):
        case tree.String(value=Template() as template) as pattern:
            source = "".join(p if isinstance(p, str) else "x" for p in template.pieces)
        case tree.String(value=str(text)):
            source = text.strip("'\"")
            pattern = tree.String(node.start, node.end, source)
        case tree.Name(parts=parts) if all(isinstance(part, str) for part in parts):
            source = ".".join(map(str, parts))
            pattern = tree.String(node.start, node.end, source)
        case _:
            message = "`matches` needs a regular expression in quotes"
            raise ParseError(message, node.start, node.end, 'write it like `"^[0-9]+$"`')
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(source)
    except (re.error, RecursionError, OverflowError) as error:
        cause = error.msg if isinstance(error, re.error) else "it is too large"
        raise RegexError(
            f"this is not a regular expression: {cause}",
            node.start,
            node.end,
            "a backslash makes a symbol such as `(`, `[` or `*` stand for itself",
        ) from None
    return pattern
