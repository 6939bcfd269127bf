"""Finding the repetition in a regular expression that makes backtracking exponential.

That is one which can go round in two different ways over the same text. Its characters are
the states of an automaton, and each transition counts the ways in which it can be taken.
"""

import string
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from flowc_runtime import regex

_MANY = 20  # rounds; fewer cannot do much harm
_UNROLLED = 8  # copies of a counted repetition, beyond which it is taken as endless
_MAX_STATES = 200


def ambiguous_text(pattern: str) -> str | None:
    """A character on which `pattern` has such a choice, if it has one."""
    tree = regex.parse(pattern)
    alphabet = dict.fromkeys(string.ascii_letters + string.printable + "é" + pattern)
    for body in _loops(tree, can_fail_after=False):
        automaton = _Automaton(tree, "".join(alphabet))
        try:
            automaton.close(automaton.sequence(body))
        except OverflowError:
            continue
        if found := automaton.ambiguity():
            return found
    return None


def _loops(items: Any, can_fail_after: bool) -> Iterator[Any]:
    """Their bodies. Nothing backtracks into one after which the match is certain."""
    for index, (operator, argument) in enumerate(items):
        can_fail = can_fail_after or not all(
            name.name in regex.REPEATS and not it[0] for name, it in items[index + 1 :]
        )
        if operator.name in regex.REPEATS:
            if can_fail and argument[1] >= _MANY:
                yield argument[2]
            yield from _loops(argument[2], can_fail or argument[0] > 1)
        elif operator.name == "BRANCH":
            for branch in argument[1]:
                yield from _loops(branch, can_fail)
        elif operator.name == "SUBPATTERN":
            yield from _loops(argument[-1], can_fail)
        elif operator.name in ("ASSERT", "ASSERT_NOT"):
            yield from _loops(argument[-1], can_fail_after=False)


class _Part(NamedTuple):
    """In how many ways it is empty, starts at each state, and ends at each."""

    empty: int
    first: Counter[int]
    last: Counter[int]


class _Automaton:
    def __init__(self, tree: Any, alphabet: str) -> None:
        self._tree, self._alphabet = tree, alphabet
        self._accepts: list[set[str]] = []
        self._next: defaultdict[int, Counter[int]] = defaultdict(Counter)

    def sequence(self, items: Any) -> _Part:
        whole = _Part(1, Counter(), Counter())
        for item in items:
            whole = self._then(whole, self._item(item))
        return whole

    def close(self, part: _Part) -> None:
        self._link(part, part)

    def ambiguity(self) -> str | None:
        """Two paths that part at one state, read the same text and meet again."""
        pending = [(state, state) for state in range(len(self._accepts))]
        seen = set(pending)
        for one, other in pending:  # which grows
            for a, b in product(self._next[one], self._next[other]):
                if shared := self._accepts[a] & self._accepts[b]:
                    if a == b and (one != other or self._next[one][a] > 1):
                        return min(shared, key=self._alphabet.index)
                    if (a, b) not in seen:
                        seen.add((a, b))
                        pending.append((a, b))
        return None

    def _item(self, item: Any) -> _Part:
        operator, argument = item
        if operator.name == "SUBPATTERN":
            return self.sequence(argument[-1])
        if operator.name == "BRANCH":
            parts = [self.sequence(branch) for branch in argument[1]]
            empty, first, last = zip(*parts, strict=True)
            return _Part(sum(empty), sum(first, Counter()), sum(last, Counter()))
        if operator.name in regex.REPEATS:
            return self._repeat(*argument)
        # Anything but a character may rule a way out, so no text is taken to pass it.
        accepted = set()
        if operator.name in regex.CHARACTERS:
            accepted = set(filter(regex.compile_item(self._tree, item).match, self._alphabet))
        if (state := len(self._accepts)) == _MAX_STATES:
            raise OverflowError
        self._accepts.append(accepted)
        return _Part(0, Counter([state]), Counter([state]))

    def _repeat(self, least: int, most: int, body: Any) -> _Part:
        if most - least > _UNROLLED:
            self.close(rest := self.sequence(body))
            rest, least = rest._replace(empty=rest.empty if least else 1), least - 1
        else:
            rest = self.sequence(())
            for _ in range(most - least):
                rest = self._then(self.sequence(body), rest)._replace(empty=1)
        for _ in range(min(least, _MAX_STATES)):
            rest = self._then(self.sequence(body), rest)
        return rest

    def _then(self, a: _Part, b: _Part) -> _Part:
        self._link(a, b)
        first, last = a.first + _times(b.first, a.empty), b.last + _times(a.last, b.empty)
        return _Part(a.empty * b.empty, first, last)

    def _link(self, a: _Part, b: _Part) -> None:
        for state, ways in a.last.items():
            self._next[state] += _times(b.first, ways)


def _times(ways: Counter[int], factor: int) -> Counter[int]:
    return Counter({state: count * factor for state, count in ways.items()})
