"""A project's own `InformationRetrieval` class: what it inherits, and how it runs."""

import asyncio
import inspect
import pkgutil
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from flowc_runtime.engine.ports import TurnView
from flowc_runtime.errors import CallError, ConfigError
from flowc_runtime.models.prompting import Models
from flowc_runtime.search.answers import Hit
from flowc_runtime.spec import environment
from flowc_runtime.spec.config import Search
from flowc_runtime.spec.values import plain

if TYPE_CHECKING:
    from flowc_runtime.search.embeddings import Embedder

_OWNER = "the search's class"


@dataclass
class SearchResult:
    text: str
    metadata: dict[str, Any] = field(default_factory=dict)
    score: float | None = None


@dataclass
class SearchResultList:
    results: list[SearchResult]
    metadata: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_document_list(cls, documents: Iterable[Any]) -> Self:
        """From LangChain's documents."""
        return cls([SearchResult(each.page_content, each.metadata) for each in documents])


class EndpointConfig:
    """`vector_store` in endpoints.yml."""

    def __init__(self, url: str | None = None, type: str | None = None, **kwargs: Any) -> None:
        self.url, self.type, self.kwargs = url, type, kwargs


class Embeddings:
    """The project's embedding model, with the methods that LangChain gives one."""

    def __init__(self, embedder: "Callable[[], Embedder]") -> None:
        self._embedder = embedder

    async def aembed_documents(self, texts: Sequence[str]) -> list[list[float]]:
        embedder = self._embedder()  # anew each time, as the caller may be in any event loop
        try:
            return [list(map(float, row)) for row in await embedder.embed(list(texts))]
        finally:
            await embedder.close()

    async def aembed_query(self, text: str) -> list[float]:
        return (await self.aembed_documents([text]))[0]

    def embed_documents(self, texts: Sequence[str]) -> list[list[float]]:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, self.aembed_documents(texts)).result()

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


class InformationRetrievalException(Exception):
    pass


class InformationRetrieval:
    """One instance serves every conversation."""

    def __init__(self, embeddings: Embeddings) -> None:
        self.embeddings = embeddings

    def connect(self, config: EndpointConfig) -> Awaitable[None] | None:
        """Runs once, before the first search; again if it fails."""
        return None

    async def search(
        self, query: str, tracker_state: dict[str, Any], threshold: float = 0.0
    ) -> SearchResultList:
        raise NotImplementedError


class CustomRetriever:
    def __init__(
        self,
        settings: Search,
        embeddings: Embeddings,
        tracker: Callable[[TurnView], dict[str, Any]],
        models: Models,
    ) -> None:
        self._settings, self._embeddings = settings, embeddings
        self._tracker, self._models = tracker, models
        self._connected: InformationRetrieval | None = None

    def prepare(self) -> type[InformationRetrieval]:
        """Raises `ConfigError` unless the class can be imported."""
        path = environment.expand(self._settings.retriever or "", _OWNER)
        try:
            found = pkgutil.resolve_name(path)
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise ConfigError(f"{path}, {_OWNER}, cannot be imported: {cause}") from error
        if not (isinstance(found, type) and issubclass(found, InformationRetrieval)):
            raise ConfigError(f"{path}, {_OWNER}, must extend InformationRetrieval")
        return found

    async def find(self, turn: TurnView, messages: Sequence[str]) -> list[Hit]:
        query, seconds = " ".join(messages), turn.program.settings.action_timeout

        async def search() -> Any:
            try:
                async with asyncio.timeout(seconds):
                    retrieval = await self._connect()
                    found = await _call(
                        retrieval.search, query, self._tracker(turn), self._settings.threshold
                    )
            except TimeoutError:
                raise CallError(f"{_OWNER} timed out, or took more than {seconds:g} s") from None
            if not isinstance(found, SearchResultList):
                raise CallError(f"`search` of {_OWNER} must return a SearchResultList")
            return plain([[str(it.text), it.metadata or {}] for it in found.results])

        return [Hit(*it) for it in await self._models.recorded(f"search for: {query}", search)]

    async def _connect(self) -> InformationRetrieval:
        if self._connected is None:
            retrieval = self.prepare()(self._embeddings)
            options = environment.expand_all(self._settings.retriever_options, _OWNER)
            await _call(retrieval.connect, EndpointConfig(**options))
            self._connected = retrieval
        return self._connected


async def _call(method: Callable[..., Any], *arguments: Any) -> Any:
    """A plain method runs in a thread, so that it holds up no other conversation."""
    if inspect.iscoroutinefunction(method):
        return await method(*arguments)
    return await asyncio.to_thread(method, *arguments)
