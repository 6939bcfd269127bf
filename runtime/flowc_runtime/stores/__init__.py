"""Where conversations are kept between turns. Every failure is a `StoreError`."""

from typing import Protocol

from flowc_runtime.engine.state import State

MAX_ID = 255  # characters
KEEP_SECONDS = 30 * 24 * 3600.0  # after its last turn, until a conversation expires


def check_id(conversation_id: str) -> None:
    """Raises `ValueError` for an id that a database could not keep as it is."""
    if not (0 < len(conversation_id) <= MAX_ID and conversation_id.isprintable()):
        raise ValueError(f"a conversation's id is 1 to {MAX_ID} printable characters")


class Lease(Protocol):
    """The sole right to change one conversation. Writes raise `LeaseLost` once it is gone."""

    @property
    def state(self) -> State:
        """As last saved; a fresh `State` for a new conversation."""

    @property
    def waited(self) -> bool:
        """Whether another turn held the conversation when this lease was asked for."""

    async def checkpoint(self) -> None:
        """Save `state` and keep the lease."""

    async def save(self) -> None:
        """Save `state` and give the lease up."""

    async def release(self) -> None:
        """Give the lease up without saving. Harmless once it is gone."""


class Store(Protocol):
    async def lease(self, conversation_id: str) -> Lease:
        """Wait for the conversation to be free, and take it."""

    async def read(self, conversation_id: str) -> State | None:
        """The conversation as last saved, to look at and not to change."""

    async def delete(self, conversation_id: str) -> bool:
        """Forget the conversation, after any turn in progress. False if there was none."""

    async def working(self) -> list[str]:
        """The conversations for which an agent works in the background."""

    async def close(self) -> None: ...
