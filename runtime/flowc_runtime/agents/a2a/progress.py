"""What an agent says while it works: whole messages for the user, or its answer word by word.

The protocol does not tell the two apart, so the pieces are held until their shape does.
"""

import re
import zlib
from collections.abc import Sequence

from flowc_runtime.models.reasoning import without_reasoning

_SENTENCE_END = re.compile(r"""[.!?…。！？]["')\]*”]*\s*$""")
_JOINS = tuple(" ,.;:!?'’)，。")  # no message begins with one of these


class Draft:
    def __init__(self) -> None:
        self._whole: list[str] = []  # messages that came before the pieces
        self._pieces: list[str] = []
        self.streamed = False  # the pieces are fragments of one text

    def __bool__(self) -> bool:
        return bool(self._whole or self._pieces)

    def add(self, piece: str) -> None:
        last = self._pieces[-1] if self._pieces else ""
        if len(last) > 1 and len(self._pieces) == 1 and piece.startswith(last) and piece != last:
            self._pieces.pop()  # each update holds all that there is so far
        elif piece.startswith(_JOINS) or last.endswith(" "):
            self.streamed = True
        elif piece[0].isupper() and (_ends(last) or " " in last.strip()) and not self._thinks():
            self._whole += self._take_pieces()
        self._pieces.append(piece)

    def release(self, quiet: bool) -> list[str]:
        """The messages that are surely whole. `quiet`: the agent has paused."""
        texts, self._whole = self._whole, []
        ended = bool(self._pieces) and _ends(self._pieces[-1])
        ready = (quiet and ended) if self._is_one_text() else (quiet or ended)
        return texts + self._take_pieces() if ready and not self._thinks() else texts

    def close(self, answer: Sequence[str]) -> list[str]:
        """All that is held, but for what the final `answer` is about to say."""
        texts, self._whole = self._whole + self._take_pieces(), []
        final = squeezed("".join(answer))
        return [text for text in texts if squeezed(text) not in final]

    def _take_pieces(self) -> list[str]:
        joined = "".join(self._pieces)
        text = without_reasoning(joined)[0]
        texts = [text] if self._is_one_text() or text != joined else self._pieces
        self._pieces, self.streamed = [], False
        return [each.strip() for each in texts if each.strip()]

    def _thinks(self) -> bool:
        return without_reasoning("".join(self._pieces))[1]

    def _is_one_text(self) -> bool:
        """In a script with no spaces, fragments show only by being short and many."""
        return self.streamed or (len(self._pieces) > 2 and max(map(len, self._pieces)) <= 4)


def _ends(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-20:]))


def mark_of(text: str) -> list[int]:
    """Enough to know `text` again at the start of another."""
    letters = squeezed(text)
    return [len(letters), zlib.crc32(letters.encode()), _ends(text)]


def untold(answer: str, told: Sequence[Sequence[int]]) -> str:
    """`answer`, less the sentences at its start that the user has had as progress."""
    letters, start = squeezed(answer), 0
    for length, crc, is_sentence in told:
        end = start + length
        if (is_sentence or end == len(letters)) and zlib.crc32(letters[start:end].encode()) == crc:
            start = end
    rest = re.match(rf"(?:\s*\S){{{start}}}(?=\s|$|[^\x00-\x7f])", answer) if start else None
    return answer[rest.end() :].lstrip() if rest else answer


def squeezed(text: str) -> str:
    return "".join(text.split())
