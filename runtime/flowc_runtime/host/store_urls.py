"""Choosing a store by its URL, or by the project's `tracker_store`."""

import math
from collections.abc import Awaitable, Callable
from functools import partial

from flowc_runtime.errors import ConfigError
from flowc_runtime.host import project_folder
from flowc_runtime.spec import environment
from flowc_runtime.spec.config import TrackerStore
from flowc_runtime.stores import KEEP_SECONDS, Store
from flowc_runtime.stores.memory import MAX_CONVERSATIONS, MemoryStore

_FORMS = "memory://, sqlite:///PATH or postgresql://USER@HOST/DATABASE"
_DAY = 24 * 3600

Opener = Callable[[], Awaitable[Store]]


async def open_url(url: str, *, read_only: bool = False) -> Store:
    """One that is `read_only` makes and deletes nothing, and is not for turns."""
    return await opener(url, read_only)()


def opener(url: str, read_only: bool = False) -> Opener:
    """What opens the store. A wrong URL raises `ConfigError` here, before anything is touched."""
    scheme, separator, rest = url.partition("://")
    place, _, query = rest.partition("?")
    options = _Options(query)
    # A reader sees what the servers still keep, however long that is.
    days = options.number("expire_days", 0 if read_only else KEEP_SECONDS / _DAY, least=0)
    keep_seconds = days * _DAY or math.inf

    match _without_driver(scheme) if separator else None:
        case "memory":
            most = options.number("max_conversations", MAX_CONVERSATIONS, least=1)
            options.refuse_others()
            return partial(_open_memory, keep_seconds, int(most))
        case "sqlite":
            return _sqlite(place, options, keep_seconds, read_only)
        case "postgresql" | "postgres":
            return _postgres(place, options, keep_seconds, read_only)
    raise ConfigError(f"a store's URL is {_FORMS}")


def url_of(store: TrackerStore | None) -> str:
    if store is None:
        return "memory://"
    kind = environment.expand(store.type, "the tracker_store")
    if kind.lower().replace("_", "") in ("inmemory", "memory", "inmemorytrackerstore"):
        return "memory://"
    instead = f"give --store or FLOWC_STORE_URL: {_FORMS}"
    if kind.lower() != "sql":
        raise ConfigError(
            f"flowc has no tracker_store of type `{kind}`; use `type: SQL`, or {instead}"
        )
    from urllib.parse import quote, urlencode

    store = TrackerStore(*environment.expand_all(store, "the tracker_store"))
    host, query = store.host or "", urlencode(store.query, quote_via=quote)
    if "://" in host:  # Rasa takes a whole URL here too
        return host
    match _without_driver(store.dialect or "sqlite"):
        case "sqlite":
            return f"{sqlite_url(store.db or 'rasa.db')}?{query}"
        case "postgresql" | "postgres":
            password = f":{quote(store.password, safe='')}" if store.password else ""
            user = f"{quote(store.username or '', safe='')}{password}"
            port = f":{store.port}" if store.port and ":" not in host else ""
            place = f"{user}@" * bool(user) + quote(host, safe=":[]") + port
            return f"postgresql://{place}/{quote(store.db or 'rasa.db', safe='')}?{query}"
    raise ConfigError(
        f"flowc has no tracker_store of dialect `{store.dialect}`; use `sqlite` or"
        f" `postgresql`, or {instead}"
    )


def sqlite_url(path: str) -> str:
    return "sqlite:///" + path.replace("%", "%25").replace("?", "%3F")


async def _open_memory(keep_seconds: float, most: int) -> Store:
    return MemoryStore(keep_seconds, most)


def _sqlite(place: str, options: "_Options", keep_seconds: float, read_only: bool) -> Opener:
    from flowc_runtime.stores.sqlite import SYNCHRONOUS, SqliteStore

    if not place.startswith("/") or place in ("/", "/:memory:"):
        raise ConfigError(
            "an SQLite URL names a file: sqlite:///relative.db or sqlite:////absolute.db"
        )
    synchronous = options.take("synchronous", "full").lower()
    if synchronous not in SYNCHRONOUS:
        raise ConfigError(f"a store's `synchronous` is one of {', '.join(SYNCHRONOUS)}")
    options.refuse_others()
    path = project_folder.from_start(place[1:].replace("%3F", "?").replace("%25", "%"))
    return partial(SqliteStore.open, path, keep_seconds, synchronous, read_only)


def _postgres(place: str, options: "_Options", keep_seconds: float, read_only: bool) -> Opener:
    lease_seconds = options.number("lease_seconds", 8, least=0.1)
    retry_seconds = options.number("retry_seconds", 15, least=0)
    pool_size = int(options.number("pool_size", 10, least=1))
    url = f"postgresql://{place}?{options.others()}"

    async def connect() -> Store:
        try:
            from flowc_runtime.stores.postgres import PostgresStore
        except ImportError:
            raise ConfigError(
                'a PostgreSQL store needs its driver: pip install "psycopg[binary,pool]"'
            ) from None
        return await PostgresStore.open(
            url, keep_seconds, lease_seconds, retry_seconds, pool_size, read_only
        )

    return connect


def _without_driver(dialect: str) -> str:
    """SQLAlchemy's `postgresql+psycopg2` is `postgresql`."""
    return dialect.partition("+")[0].lower()


class _Options:
    """A URL's query. The options that are flowc's own are taken out of it."""

    def __init__(self, query: str) -> None:
        pairs = (pair.partition("=") for pair in query.split("&") if pair)
        self._left = {name: value for name, _, value in pairs}
        self._known: list[str] = []

    def take(self, name: str, default: str) -> str:
        self._known.append(name)
        return self._left.pop(name, default)

    def number(self, name: str, default: float, least: float) -> float:
        try:
            if least <= (value := float(self.take(name, str(default)))) < math.inf:
                return value
        except ValueError:
            pass
        raise ConfigError(f"a store's `{name}` is a number, at least {least}")

    def others(self) -> str:
        return "&".join(map("=".join, self._left.items()))

    def refuse_others(self) -> None:
        for name in self._left:
            known = " and ".join(self._known)
            raise ConfigError(f"this store has no option `{name}`; it has {known}")
