"""Where conversations are kept between turns. Every failure is a `StoreError`."""

from flowc_runtime.engine.ports import Lease, Store

__all__ = ["KEEP_SECONDS", "MAX_ID", "Lease", "Store", "check_id"]

MAX_ID = 255  # characters
KEEP_SECONDS = 30 * 24 * 3600.0  # after its last turn, until a conversation expires


def check_id(conversation_id: str) -> None:
    """Raises `ValueError` for an id that a database could not keep as it is."""
    if not (0 < len(conversation_id) <= MAX_ID and conversation_id.isprintable()):
        raise ValueError(f"a conversation's id is 1 to {MAX_ID} printable characters")
