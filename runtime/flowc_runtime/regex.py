"""Searching a user's text for a project's regular expression, in bounded time.

`re` backtracks, holds the interpreter while it does, and has no timeout. So it runs only where
its worst case is small. Elsewhere all ways through the pattern are followed at once.
"""

import math
import re
import sys
import time
from functools import lru_cache
from typing import Any

from flowc_runtime.errors import CallError

SECONDS = 0.25  # for one search
_CHEAP = 20  # `re` may take 2**20 steps, which is some milliseconds
CHARACTERS = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
REPEATS = ("MAX_REPEAT", "MIN_REPEAT")
_CHILD = "import json,re,sys; print(re.search(*json.load(sys.stdin)) is not None)"


def search(pattern: str, text: str) -> bool:
    """Whether `re.search` would find it. Raises `CallError` if that takes too long to tell."""
    if _is_cheap(pattern, len(text).bit_length()):
        return re.search(pattern, text) is not None
    try:
        try:
            return _Simulation(pattern, text).finds()
        except NotImplementedError:
            return _search_in_child(pattern, text)
    except TimeoutError:
        raise CallError(
            f"the regular expression {pattern!r} took over {SECONDS} s on {len(text)} characters"
        ) from None


@lru_cache(256)
def parse(pattern: str) -> Any:
    """The tree that `re` itself works from: a sequence of (operator, argument)."""
    return vars(re)["_parser"].parse(pattern)


def compile_item(tree: Any, item: Any) -> re.Pattern[str]:
    """One character or anchor of `tree`, with the meaning that `re` gives it."""
    compiled: re.Pattern[str] = vars(re)["_compiler"].compile(type(tree)(tree.state, [item]))
    return compiled


@lru_cache(1024)
def _is_cheap(pattern: str, length_bits: int) -> bool:
    choices = _choices(parse(pattern), 2**length_bits)
    return length_bits + choices <= _CHEAP or choices <= 4  # a few passes over any text


def _choices(items: Any, length: int) -> float:
    """An upper bound on the ways to backtrack through `items`, as a power of two."""
    total = 0.0
    for operator, argument in items or ():
        match operator.name:
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, body = argument
                times = min(most, least + length)
                total += math.log2(times - least + 1) + times * _choices(body, length)
            case "BRANCH" | "GROUPREF_EXISTS":
                branches = argument[1] if operator.name == "BRANCH" else argument[1:]
                total += math.log2(len(branches)) + max(_choices(b, length) for b in branches)
            case "SUBPATTERN" | "ASSERT" | "ASSERT_NOT":
                total += _choices(argument[-1], length)
            case "ATOMIC_GROUP":
                total += _choices(argument, length)
    return total


class _Simulation:
    """Moves a set of positions through the pattern. A set is an integer, one bit a position."""

    def __init__(self, pattern: str, text: str) -> None:
        self._tree, self._text = parse(pattern), text
        self._everywhere = (2 << len(text)) - 1
        self._holds: dict[int, int] = {}
        self._deadline = time.thread_time() + SECONDS

    def finds(self) -> bool:
        return bool(self._pass(self._tree, self._everywhere, forward=True))

    def _pass(self, items: Any, at: int, forward: bool) -> int:
        """Where a match of `items` from `at` can end; backwards, where one up to `at` starts."""
        if time.thread_time() > self._deadline:
            raise TimeoutError
        for item in items if forward else items[::-1]:
            operator, argument = item
            match operator.name:
                case name if name in CHARACTERS:
                    at = _moved(at, self._where(item), 1, forward)
                case "AT" | "ASSERT" | "ASSERT_NOT":
                    at &= self._where(item)
                case "FAILURE":  # how newer Pythons parse `(?!)`
                    at = 0
                case "SUBPATTERN" if not any(argument[1:3]):  # with no flags of its own
                    at = self._pass(argument[-1], at, forward)
                case "BRANCH":
                    start, at = at, 0
                    for branch in argument[1]:
                        at |= self._pass(branch, start, forward)
                case name if name in REPEATS:
                    at = self._repeat(argument, at, forward)
                case _:  # backreferences and atomic groups depend on the way that was taken
                    raise NotImplementedError
        return at

    def _repeat(self, repeat: Any, at: int, forward: bool) -> int:
        least, most, body = repeat
        for _ in range(least):
            at = self._pass(body, at, forward)
        if most - least >= len(self._text) and len(body) == 1 and body[0][0].name in CHARACTERS:
            run, length = self._where(body[0]), 1  # where so many such characters follow
            while run:
                at |= _moved(at, run, length, forward)
                run, length = run & run >> length, length * 2
            return at
        new = at
        for _ in range(most - least):
            if not (new := self._pass(body, new, forward) & ~at):
                break
            at |= new
        return at

    def _where(self, item: Any) -> int:
        """The positions at which a character follows, or an assertion holds."""
        if id(item) not in self._holds:
            self._holds[id(item)] = self._find(item)
        return self._holds[id(item)]

    def _find(self, item: Any) -> int:
        name, text = item[0].name, self._text
        if name.startswith("ASSERT"):
            direction, body = item[1]
            found = self._pass(body, self._everywhere, forward=direction < 0)
            return found if name == "ASSERT" else self._everywhere & ~found
        test = compile_item(self._tree, item)
        if name == "AT":
            bits = bytearray(b"0" * (len(text) + 1))
            for match in test.finditer(text):
                bits[match.start()] = ord("1")
            return int(bits[::-1], 2)
        table = {ord(character): "01"[bool(test.match(character))] for character in set(text)}
        return int("0" + text.translate(table)[::-1], 2)


def _moved(at: int, allowed: int, distance: int, forward: bool) -> int:
    return (at & allowed) << distance if forward else at >> distance & allowed


def _search_in_child(pattern: str, text: str) -> bool:
    """Unlike a thread, a process can be stopped."""
    import json
    import subprocess

    try:
        answer = subprocess.check_output(
            [sys.executable, "-I", "-S", "-c", _CHILD],
            input=json.dumps([pattern, text]).encode(),
            timeout=SECONDS * 2,  # it has to start, too
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    return answer.strip() == b"True"
