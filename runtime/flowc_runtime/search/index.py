"""One index, for passages and for flows."""

import asyncio
import heapq
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from flowc_runtime.errors import ConfigError
from flowc_runtime.models.prompting import Models
from flowc_runtime.search.words import WordIndex, words

if TYPE_CHECKING:
    from flowc_runtime.search.embeddings import Embedder
    from flowc_runtime.search.meanings import Meanings

log = logging.getLogger("flowc")


class Index:
    """With no `embedder`, or while it is down, it goes by words alone."""

    def __init__(
        self,
        texts: Sequence[str],
        models: Models,
        embedder: "Callable[[], Embedder] | None" = None,
        keywords: Iterable[list[str]] | None = None,
    ) -> None:
        self._texts, self._models, self._embedder = texts, models, embedder
        self._keywords = map(words, texts) if keywords is None else keywords
        self._strict = keywords is None  # a passage that fits only the context answers nothing
        self._words: asyncio.Future[WordIndex[int]] | None = None
        self._meanings: Meanings | None = None

    def prepare(self) -> asyncio.Future[WordIndex[int]]:
        """Start on the slow work, beside the conversations."""
        if self._words is None:
            indexing = asyncio.to_thread(WordIndex, enumerate(self._keywords))
            self._words = asyncio.ensure_future(indexing)
            if self._embedder is not None and not self._models.replaying:
                self._open(self._embedder)
        return self._words

    def _open(self, embedder: "Callable[[], Embedder]") -> None:
        try:
            from flowc_runtime.search.meanings import Meanings

            self._meanings = Meanings(self._texts, embedder())
        except (ConfigError, ImportError) as error:
            log.warning("searching by words alone: %s", error)
        else:
            self._meanings.prepare()

    async def close(self) -> None:
        if self._meanings is not None:
            await self._meanings.close()

    async def rank(self, text: str, context: str, most: int) -> list[int]:
        """The positions of the texts that fit, the best first. `context` was said before."""
        index = await asyncio.shield(self.prepare())

        async def search() -> list[int]:
            scores = index.scores(text, context)
            if self._meanings and (best := await self._meanings.rank(text, context, scores, most)):
                return best
            if self._strict and words(text) and not index.has_any(text):
                return []
            return heapq.nsmallest(most, scores, key=lambda at: (-scores[at], at))

        if self._embedder is None:
            return await search()
        found: list[int] = await self._models.recorded(f"nearest to: {text}\n{context}", search)
        return [at for at in found if at < len(self._texts)]
