"""Ranking flows by the words that they share with a message (BM25).

The compiler writes each flow's `words` to the package's `_search.py`.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping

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


class FlowSearch:
    def __init__(self, words_by_flow: Mapping[str, str]) -> None:
        counts = {flow: Counter(text.split()) for flow, text in words_by_flow.items()}
        average = sum(map(Counter.total, counts.values())) / max(len(counts), 1)
        self._flows = len(counts)
        self._weights: dict[str, dict[str, float]] = defaultdict(dict)
        for flow, count in counts.items():
            damping = 1.2 * (0.5 + 0.5 * count.total() / (average or 1))
            for word, times in count.items():
                self._weights[word][flow] = times / (times + damping)

    def rank(self, text: str, context: str = "") -> list[tuple[str, float]]:
        """The flows that match at all, with their scores, the best first."""
        query = dict.fromkeys(words(context), 0.25) | dict.fromkeys(words(text), 1.0)
        scores: dict[str, float] = defaultdict(float)
        for word, emphasis in query.items():
            flows = self._weights.get(word, {})
            rarity = math.log(1 + (self._flows - len(flows) + 0.5) / (len(flows) + 0.5))
            for flow, weight in flows.items():
                scores[flow] += emphasis * rarity * weight
        return sorted(scores.items(), key=lambda scored: (-scored[1], scored[0]))
