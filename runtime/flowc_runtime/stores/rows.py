"""A conversation as a database holds it: one row, and its older messages in pages.

A turn rewrites the row. A page is written once and later dropped, so that a turn costs the
same however long the history is.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from flowc_runtime.engine.state import State
from flowc_runtime.errors import StoreError

PAGE = 16  # messages

# In ASCII, which keeps NUL and lone surrogates out of the database's sight.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Row(NamedTuple):
    revision: int  # new at each write
    saved: float  # seconds since the epoch
    state: str  # its `history` has only the messages that are in no page
    paged: int  # how many of the pages' last messages come before those
    pages: Sequence[tuple[int, str]]  # with their numbers, in order


class Change(NamedTuple):
    """What one write does to a row and its pages."""

    state: str
    paged: int
    working: bool
    new_pages: list[tuple[int, str]]
    first_page: int | None  # those before it go; None if the pages stay as they are
    entry: str | None  # for the journal


class Conversation:
    """A `State`, with what the database has of it."""

    __slots__ = ("_end", "_first", "_last_paged", "revision", "saved", "state")

    def __init__(self) -> None:
        self.state = State()
        self.revision = 0  # no row
        self.saved = 0.0
        self._first = self._end = 0  # the range of its pages' numbers
        self._last_paged: object = None  # the last message of the last page

    @classmethod
    def of(cls, row: Row) -> Self:
        self = cls()
        self.revision, self.saved = row.revision, row.saved
        try:
            self.state = State.from_json(json.loads(row.state))
            older = [message for _, page in row.pages for message in json.loads(page)]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise StoreError(
                f"the saved conversation is damaged ({type(error).__name__}); delete it"
            ) from None
        if row.pages:
            self._first, self._end = row.pages[0][0], row.pages[-1][0] + 1
        if row.paged and older:
            self.state.history[:0] = older[-row.paged :]
            self._last_paged = older[-1]
        return self

    def change(self, *, final: bool, entry: str | None = None) -> Change:
        """Only a `final` one fills pages: until its turn ends, a message may be reworded."""
        history, paged = self.state.history, self._count_paged()
        pages: list[tuple[int, str]] = []
        while final and len(history) - paged >= PAGE:
            page = history[paged : paged + PAGE]
            pages.append((self._end + len(pages), _as_json(page)))
            paged += PAGE
        first = self._end + len(pages) - -(-paged // PAGE)
        data = self.state.to_json()
        data["history"] = history[paged:]
        moved = first if pages or first != self._first else None
        return Change(_as_json(data), paged, self.state.working, pages, moved, entry)

    def note_written(self, change: Change, revision: int, saved: float) -> None:
        self.revision, self.saved = revision, saved
        if change.first_page is not None:
            self._first = change.first_page
            self._end += len(change.new_pages)
        if change.new_pages:
            self._last_paged = self.state.history[change.paged - 1]

    def _count_paged(self) -> int:
        """A history grows at its end and is cut at its start, so one message marks the pages."""
        if self._last_paged is not None:
            history = self.state.history
            for index in range(len(history) - 1, -1, -1):
                if history[index] is self._last_paged:
                    return index + 1
        return 0


def _as_json(data: Any) -> str:
    try:
        return _encode(data)
    except (TypeError, ValueError, RecursionError) as error:
        raise StoreError(f"the conversation cannot be saved as JSON: {error}") from None
