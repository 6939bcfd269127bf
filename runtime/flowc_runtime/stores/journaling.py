"""What a store has besides `Store`, if it can keep a journal."""

from typing import Protocol, runtime_checkable

from flowc_runtime.engine.ports import Lease, Store
from flowc_runtime.errors import StoreError


class JournalForbidden(StoreError):
    """The database keeps conversations for this role, and does not let it keep a journal."""


class JournalLease(Lease, Protocol):
    async def save(self, entry: str | None = None) -> None:
        """Add `entry` to the conversation's journal too: both are saved, or neither."""


@runtime_checkable
class JournalStore(Store, Protocol):
    """Its leases are `JournalLease`s. A journal goes when its conversation does."""

    async def prepare_journal(self) -> None:
        """Make what is missing for entries to be written. May raise `JournalForbidden`."""

    async def journal(self, conversation_id: str, after: int, limit: int) -> list[tuple[int, str]]:
        """The first `limit` entries with numbers above `after`. They are numbered from 1."""
