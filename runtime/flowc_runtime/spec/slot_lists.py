"""Long lists of slot names, which share their parts.

A flow collects all that the flows under it do. Written out for each flow, a chain of calls
would grow with the square of its length.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any


class SlotList(Sequence[str]):
    """Each name of `parts` once, in order. It is put together when it is first read."""

    def __init__(self, *parts: "str | SlotList", without: Sequence[str] = ()) -> None:
        self.parts = parts  # the lists among them have no `without`
        self.without = without

    @cached_property
    def _names(self) -> dict[str, None]:
        found: dict[str, None] = {}
        pending, seen, excluded = [*reversed(self.parts)], set[SlotList](), set(self.without)
        while pending:  # not recursive, as a chain may be thousands deep
            if isinstance(part := pending.pop(), str):
                found[part] = None
            elif part not in seen:
                seen.add(part)
                pending += reversed(part.parts)
        return {name: None for name in found if name not in excluded}

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: Any) -> Any:
        return [*self._names][index]
