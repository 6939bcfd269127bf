import socket

import pytest

from flowc_runtime import ConfigError, StoreError, TrackerStore
from flowc_runtime.host.store_urls import open_url, url_of
from tests.runtime.stores.conftest import put
from tests.support.projects import build

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("shop.db", "a store's URL is"),
        ("redis://:hunter2@127.0.0.1", "a store's URL is"),
        ("sqlite://shop.db", "sqlite:///relative.db"),
        ("sqlite:///:memory:", "names a file"),
        ("sqlite:///shop.db?synchronous=1;DROP", "one of off, normal"),
        ("sqlite:///shop.db?sync=off", "no option `sync`; it has expire_days and sync"),
        ("memory://?expire_days=soon", "`expire_days` is a number"),
        ("memory://?expire_days=nan", "`expire_days` is a number"),
        ("memory://?max_conversations=0", "at least 1"),
        ("postgresql://ada:hunter2%zz@127.0.0.1/x", "malformed"),
        ("postgresql://ada:hunter2@127.0.0.1/x?poolsize=1", 'parameter: "poolsize"'),
    ],
)
async def test_a_wrong_url_is_explained_without_its_password(url, cause):
    with pytest.raises(ConfigError, match=cause) as caught:
        await open_url(url)
    assert "hunter2" not in str(caught.value)


async def test_a_store_that_cannot_be_opened_says_why(tmp_path):
    with pytest.raises(StoreError, match="missing/shop.db: No such file"):
        await open_url(f"sqlite:///{tmp_path}/missing/shop.db")
    (notes := tmp_path / "notes.txt").write_text("not a database\n" * 20)
    with pytest.raises(StoreError, match="notes.txt: file is not a database"):
        await open_url(f"sqlite:///{notes}")
    assert notes.read_text() == "not a database\n" * 20

    with socket.create_server(("127.0.0.1", 0)) as deaf:
        deaf.shutdown(socket.SHUT_RD)
        url = f"postgresql://ada:hunter2@127.0.0.1:{deaf.getsockname()[1]}/x"
        with pytest.raises(StoreError, match="PostgreSQL: connection") as caught:
            await open_url(url)
    assert "hunter2" not in str(caught.value)


async def test_memory_forgets_the_quietest_conversation():
    store = await open_url("memory://?max_conversations=2")
    for id in ("a", "b", "a", "c"):
        await put(store, id)
    assert [id for id in "abc" if await store.read(id)] == ["a", "c"]


@pytest.mark.parametrize(
    ("store", "url"),
    [
        (None, "memory://"),
        (TrackerStore("in_memory"), "memory://"),
        (TrackerStore("SQL"), "sqlite:///rasa.db?"),
        (TrackerStore("sql", host="postgresql://db/x"), "postgresql://db/x"),
        (
            TrackerStore(
                "SQL", "postgresql", "db", 5433, "shop", "ada", "${PW}", {"sslmode": "require"}
            ),
            "postgresql://ada:p%40ss%2F%3F@db:5433/shop?sslmode=require",
        ),
    ],
)
def test_a_tracker_store_becomes_a_url(store, url, monkeypatch):
    monkeypatch.setenv("PW", "p@ss/?")
    assert url_of(store) == url


@pytest.mark.parametrize("store", [TrackerStore("redis"), TrackerStore("SQL", "oracle")])
def test_another_tracker_store_gets_a_clear_message(store):
    with pytest.raises(ConfigError, match="`(redis|oracle)`; use .* FLOWC_STORE_URL"):
        url_of(store)


async def test_an_argument_beats_the_variable_which_beats_the_project(tmp_path, monkeypatch):
    assistant = build(
        tmp_path,
        """
        flows:
          idle: {description: do nothing, steps: [{noop: true, next: END}]}
        tracker_store: {type: SQL, db: "project 100%?.db"}
        """,
    )
    monkeypatch.chdir(tmp_path)

    async def file_made(**options):
        async with assistant.open(**options):
            [made] = tmp_path.glob("*.db")
        made.unlink()
        return made.name

    assert await file_made() == "project 100%?.db"
    monkeypatch.setenv("FLOWC_STORE_URL", "sqlite:///variable.db")
    assert await file_made() == "variable.db"
    assert await file_made(store="sqlite:///argument.db") == "argument.db"
