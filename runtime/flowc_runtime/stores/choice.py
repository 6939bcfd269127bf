"""Choosing a store by its URL, or by the project's `tracker_store`."""

from typing import TYPE_CHECKING

from flowc_runtime.errors import ConfigError
from flowc_runtime.stores import Store
from flowc_runtime.stores.memory import MemoryStore

if TYPE_CHECKING:
    from flowc_runtime.services import Services


async def open_store(url: str | None, services: "Services") -> Store:
    if url not in (None, "memory://"):
        raise ConfigError("a store's URL is memory://")
    return MemoryStore()
