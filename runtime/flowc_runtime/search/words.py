"""Ranking flows and passages by the words that they share with a message (BM25).

The compiler writes each flow's `words` to the package's `_search.py`.
"""

import heapq
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Generic, TypeVar

Key = TypeVar("Key")

CONTEXT_WEIGHT = 0.25
# Once the most telling words have had this many matches, the rest only reorder the leaders.
_MOST_MATCHES, _LEADERS = 20_000, 200

_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_ENDINGS = (("ies", "i"), ("ing", ""), ("ed", ""), ("ss", "ss"), ("s", ""))
_COMMON = """
    a about after all also am an and any are as at be been but by can could d did do does
    flow for from had has have he her his i if in into is it its just let lets like ll m me
    my need needs of on or our please re s she should so some t that the their them then
    there these they this to us user users ve want wants was we were will with would you your
"""
_COMMON_WORDS = frozenset(_COMMON.split())


def words(text: str) -> list[str]:
    """The words that tell texts apart, less their case, accents and English endings."""
    text = unicodedata.normalize("NFKD", _CAMEL_HUMP.sub(" ", text).casefold())
    found = []
    for word in _WORD.findall(_ACCENT.sub("", text)):
        if _UNSPACED.search(word):  # a script with no spaces goes by pairs of letters
            found += [word[at : at + 2] for at in range(max(len(word) - 1, 1))]
        elif word not in _COMMON_WORDS:
            found.append(_stem(word))
    return found


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word.removesuffix(ending) + replacement
            if ending == "s":  # "bookings"
                return _stem(word)
            break
    if len(word) > 3 and word.isalpha() and word[-1] in ("e", word[-2]):
        word = word[:-1]
    return word[:-1] + "i" if len(word) > 3 and word.endswith("y") else word


class WordIndex(Generic[Key]):
    def __init__(self, entries: Iterable[tuple[Key, list[str]]]) -> None:
        counts = {key: Counter(found) for key, found in entries}
        average = sum(map(Counter.total, counts.values())) / max(len(counts), 1)
        self._size = len(counts)
        self._weights: dict[str, dict[Key, float]] = defaultdict(dict)
        for key, count in counts.items():
            damping = 1.2 * (0.5 + 0.5 * count.total() / (average or 1))
            for word, times in count.items():
                self._weights[word][key] = times / (times + damping)

    def has_any(self, text: str) -> bool:
        return any(word in self._weights for word in words(text))

    def scores(self, text: str, context: str = "") -> dict[Key, float]:
        """Of the entries that match at all. `context` was said before, and counts less."""
        query = dict.fromkeys(words(context), CONTEXT_WEIGHT) | dict.fromkeys(words(text), 1.0)
        terms = []
        for word, emphasis in query.items():
            found = self._weights.get(word, {})
            rarity = emphasis * math.log(1 + (self._size - len(found) + 0.5) / (len(found) + 0.5))
            terms.append((rarity, found))
        if sum(len(found) for _, found in terms) > _MOST_MATCHES:
            terms.sort(key=lambda term: -term[0])
        scores: dict[Key, float] = defaultdict(float)
        left, leaders = _MOST_MATCHES, None
        for rarity, found in terms:
            if left < 0:
                leaders = leaders or set(heapq.nlargest(_LEADERS, scores, key=scores.__getitem__))
                found = {key: found[key] for key in found.keys() & leaders}
            left -= len(found)
            for key, weight in found.items():
                scores[key] += rarity * weight
        return scores


class FlowSearch(WordIndex[str]):
    def __init__(self, words_by_flow: Mapping[str, str]) -> None:
        super().__init__((flow, text.split()) for flow, text in words_by_flow.items())

    def rank(self, text: str, context: str = "") -> list[tuple[str, float]]:
        """The flows that match at all, with their scores, the best first."""
        return sorted(self.scores(text, context).items(), key=lambda it: (-it[1], it[0]))
