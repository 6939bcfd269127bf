import os
from contextlib import AsyncExitStack

import pytest

from flowc_runtime.host.store_urls import open_url
from tests.support.postgres import BINARIES, Cluster, own_schema

databases = pytest.mark.parametrize("url", ["sqlite", "postgresql"], indirect=True)


def only(kind):
    return pytest.mark.parametrize("url", [kind], indirect=True)


@pytest.fixture(scope="session")
def cluster():
    if BINARIES is None:
        pytest.skip("PostgreSQL is not installed (there is no initdb)")
    with Cluster() as started:
        yield started


@pytest.fixture
def url(request, tmp_path):
    """Of an empty store. It has a query, to which `&option=value` can be added."""
    if request.param == "postgresql":
        pytest.importorskip("psycopg_pool")
        given = os.environ.get("FLOWC_TEST_POSTGRES")
        with own_schema(given or request.getfixturevalue("cluster").url) as url:
            yield url
    else:
        path = f"/{tmp_path}/store.db" if request.param == "sqlite" else ""
        yield f"{request.param}://{path}?"


@pytest.fixture
async def connect(url):
    """Opens the store. Each call stands for another replica."""
    async with AsyncExitStack() as stack:

        async def open_one(options=""):
            store = await open_url(f"{url}&{options}")
            stack.push_async_callback(store.close)
            return store

        yield open_one


async def put(store, id, **slots):
    lease = await store.lease(id)
    lease.state.slots.update(slots)
    await lease.save()


async def write_entry(store, id, entry, **slots):
    lease = await store.lease(id)
    lease.state.slots.update(slots)
    try:
        await lease.save(entry)
    finally:
        await lease.release()
