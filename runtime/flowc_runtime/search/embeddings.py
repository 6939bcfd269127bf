"""Texts as vectors, from a model group's OpenAI-compatible server."""

import asyncio
import hashlib
import json
import logging
import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.models.access import Access, reach
from flowc_runtime.net.http import Client, deadline, refusal
from flowc_runtime.net.redaction import excerpt, redact
from flowc_runtime.net.retries import retrying
from flowc_runtime.spec.config import ModelGroup
from flowc_runtime.spec.environment import cache_folder

log = logging.getLogger("flowc")

Vectors = NDArray[np.float32]  # a row for each text

BATCH = 64  # texts in one request
MAX_REPLY_BYTES = 32 << 20
_ATTEMPTS = 3  # for a batch; somebody is waiting for a query, so that gets one
_PARAMETERS = ("dimensions", "input_type", "user")  # any other is meant for chat


class Embedder:
    """Raises `ConfigError` if no model of the group can be reached."""

    def __init__(self, group: ModelGroup, addresses: Mapping[str, str]) -> None:
        models, problems = reach(group, addresses)
        if not models:
            raise ConfigError(problems[0])
        # Another model's vectors would mean nothing beside the first one's.
        self._models = [access for access in models if access.family == models[0].family]
        self._clients = [Client(MAX_REPLY_BYTES, it.oauth, patience=0) for it in self._models]
        first = models[0]
        self._identity = json.dumps([_url(first), first.model, _parameters(first)])

    async def close(self) -> None:
        for client in self._clients:
            await client.aclose()

    async def embed(self, texts: Sequence[str], attempts: int = 1) -> Vectors:
        """Nothing is cached: these may be a user's words."""
        failures = []
        for access, client in zip(self._models, self._clients, strict=True):
            try:
                return await retrying(partial(_request, client, access, texts), attempts)
            except CallError as error:
                failures.append(f"the embedding model `{access.model}` failed: {error}")
        raise CallError("; ".join(failures))

    async def embed_documents(self, texts: Sequence[str]) -> Vectors:
        """Each batch is cached as it arrives, so a failure loses none that was paid for."""
        keys = [hashlib.sha256(ascii((self._identity, text)).encode()).digest() for text in texts]
        known = await asyncio.to_thread(_read_cache, keys)
        missing = list(
            {k: text for k, text in zip(keys, texts, strict=True) if k not in known}.items()
        )
        for start in range(0, len(missing), BATCH):
            batch = dict(missing[start : start + BATCH])
            vectors = await self.embed(list(batch.values()), _ATTEMPTS)
            fresh = {key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)}
            await asyncio.to_thread(_write_cache, fresh)
            known |= fresh
        if len(set(map(len, known.values()))) > 1:
            raise CallError(f"the embeddings differ in size; empty {cache_folder()}")
        return np.frombuffer(b"".join(known[k] for k in keys), np.float32).reshape(len(keys), -1)


def unit(vectors: Vectors) -> Vectors:
    """Each of length 1, so that a dot product is a cosine."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def _url(access: Access) -> str:
    base, mark, query = access.url.partition("?")
    return f"{base.removesuffix('/completions').removesuffix('/chat')}/embeddings{mark}{query}"


def _parameters(access: Access) -> dict[str, Any]:
    return {name: access.parameters[name] for name in _PARAMETERS if name in access.parameters}


async def _request(client: Client, access: Access, texts: Sequence[str]) -> Vectors:
    body = json.dumps({**_parameters(access), "model": access.model, "input": texts})
    headers = {"Content-Type": "application/json", **access.headers}
    async with deadline(access.timeout):
        response = await client.post(_url(access), content=body, headers=headers)
    if not response.is_success:
        cause = excerpt(redact(response.text, [access.key, *access.headers.values()]))
        raise refusal(response, f"HTTP {response.status_code} {cause}".strip())
    try:
        items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
        vectors = np.array([item["embedding"] for item in items], np.float32)
        if (
            vectors.ndim == 2
            and vectors.size
            and len(vectors) == len(texts)
            and np.isfinite(vectors).all()
        ):
            return vectors
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise CallError("its reply does not hold a vector for each text")


def _open_cache() -> "closing[sqlite3.Connection]":
    if (folder := cache_folder()) is None:
        raise OSError("there is no home folder; set FLOWC_CACHE_DIR")
    os.makedirs(folder, 0o700, exist_ok=True)
    database = sqlite3.connect(os.path.join(folder, "embeddings-1.db"))
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    return closing(database)


def _read_cache(keys: Sequence[bytes]) -> dict[bytes, bytes]:
    query = "SELECT key, vector FROM vectors WHERE key = ?"
    try:
        with _open_cache() as database:
            return dict(row for key in keys for row in database.execute(query, [key]))
    except (OSError, sqlite3.Error) as error:
        log.warning("embeddings cannot be cached: %s", error)
        return {}


def _write_cache(vectors: Mapping[bytes, bytes]) -> None:
    try:
        with _open_cache() as database, database:
            database.executemany("REPLACE INTO vectors VALUES (?, ?)", vectors.items())
    except (OSError, sqlite3.Error) as error:
        log.debug("embeddings were not cached: %s", error)
