"""Ranking texts by meaning and by words together."""

import asyncio
import logging
import math
import time
from collections.abc import Mapping, Sequence
from contextvars import Context

import numpy as np

from flowc_runtime.errors import CallError
from flowc_runtime.search.embeddings import Embedder, Vectors, unit
from flowc_runtime.search.words import CONTEXT_WEIGHT

log = logging.getLogger("flowc")

WORDS_WEIGHT = 0.3  # of the whole score; meaning has the rest
PATIENCE = 10.0  # seconds from the start of embedding, for which a query waits for it
_REST = 10  # after a failure, the model is left alone for this many times as long as it took


class Meanings:
    """The texts are embedded in the background. Until then, and on a failure, there is no rank."""

    def __init__(self, texts: Sequence[str], embedder: Embedder) -> None:
        self._texts, self._embedder = texts, embedder
        self._vectors: Vectors | None = None
        self._work: asyncio.Task[None] | None = None
        self._started = self._resting_until = -math.inf

    def prepare(self) -> None:
        if self._vectors is None and (self._work is None or self._work.done()):
            self._started = time.monotonic()
            self._work = asyncio.create_task(self._embed_all(), context=Context())

    async def close(self) -> None:
        if self._work is not None:
            self._work.cancel()
            await asyncio.wait([self._work])
        await self._embedder.close()

    async def _embed_all(self) -> None:
        try:
            self._vectors = unit(await self._embedder.embed_documents(self._texts))
        except CallError as error:
            self._fail(error, self._started)

    def _fail(self, error: CallError, started: float) -> None:
        log.warning("searching by words alone: %s", error)
        now = time.monotonic()
        if now - started > 2:  # a quick failure costs the next user nothing
            self._resting_until = now + min(_REST * (now - started), 300)

    async def rank(
        self, text: str, context: str, by_words: Mapping[int, float], most: int
    ) -> list[int] | None:
        """The positions of the best texts, given their scores `by_words`."""
        if time.monotonic() < self._resting_until or not text.strip():
            return None
        self.prepare()
        if self._work is not None and self._vectors is None:
            await asyncio.wait(
                [self._work], timeout=max(self._started + PATIENCE - time.monotonic(), 0)
            )
        if self._vectors is None:
            return None
        started = time.monotonic()
        try:
            query, *before = unit(
                await self._embedder.embed([text, context][: 1 + bool(context.strip())])
            )
            if len(query) != self._vectors.shape[1]:
                raise CallError("the embedding model's vectors have changed in size")
        except CallError as error:
            self._fail(error, started)
            return None
        cosines = np.einsum("ij,j->i", self._vectors, query + CONTEXT_WEIGHT * sum(before))
        words = np.zeros_like(cosines)
        words[list(by_words)] = list(by_words.values())
        scores = (1 - WORDS_WEIGHT) * _from_0_to_1(cosines) + WORDS_WEIGHT * _from_0_to_1(words)
        return [int(at) for at in np.argsort(-scores, kind="stable")[:most]]


def _from_0_to_1(scores: Vectors) -> Vectors:
    return np.asarray((scores - scores.min()) / (np.ptp(scores) or 1), np.float32)
