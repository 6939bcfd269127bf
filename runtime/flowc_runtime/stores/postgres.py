"""Conversations in PostgreSQL, for any number of replicas.

A lease is a claim in the conversation's row, which lapses unless its process renews it. A
connection is held for one statement, never for a turn. Every statement can safely be sent
twice, so a turn outlives a restart of the database.
"""

import asyncio
import logging
import threading
import time
from contextlib import suppress
from typing import Any, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg_pool import AsyncConnectionPool

from flowc_runtime.errors import ConfigError, StoreError
from flowc_runtime.stores.database import DatabaseLease, DatabaseStore
from flowc_runtime.stores.journaling import JournalForbidden
from flowc_runtime.stores.rows import Change, Row

# It logs each connection that it discards; a failure that matters is a `StoreError`.
logging.getLogger("psycopg.pool").setLevel(logging.ERROR)

_SWEEP_BATCH = 1000
_STATEMENT_SECONDS = 5  # beyond `retry_seconds`, for a server that is connected and hangs
# So that a server which has vanished from the network is noticed.
_CONNECTION = {
    "application_name": "flowc",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
# Behind PgBouncer the next statement may reach a server that has not seen the last.
_UNPREPARED: dict[str, Any] = {"prepare_threshold": None}

_SCHEMA = """
SELECT pg_advisory_xact_lock(hashtext('flowc_conversations'));
CREATE TABLE IF NOT EXISTS flowc_conversations (
    id text PRIMARY KEY,
    revision bigint NOT NULL DEFAULT 0,
    saved double precision NOT NULL DEFAULT 0,
    working boolean NOT NULL DEFAULT false,
    paged integer NOT NULL DEFAULT 0,
    state text,
    claim bigint,
    claimed_until timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS flowc_working ON flowc_conversations (id) WHERE working;
CREATE TABLE IF NOT EXISTS flowc_history (
    id text REFERENCES flowc_conversations ON DELETE CASCADE,
    page integer,
    messages text NOT NULL,
    PRIMARY KEY (id, page)
);
"""
# It cascades, so that a release which knows of no journal deletes it too.
_JOURNAL_SCHEMA = """
DO $$ BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('flowc_conversations'));
    CREATE TABLE IF NOT EXISTS flowc_journal (
        id text REFERENCES flowc_conversations ON DELETE CASCADE,
        turn integer,
        entry text NOT NULL,
        PRIMARY KEY (id, turn)
    );
END $$
"""
_MAY_JOURNAL = """
SELECT has_table_privilege(t, 'SELECT') AND has_table_privilege(t, 'INSERT')
FROM to_regclass('flowc_journal') t WHERE t IS NOT NULL
"""
_CLAIM = """
INSERT INTO flowc_conversations AS c (id, claim, claimed_until)
SELECT %(id)s, %(claim)s, now() + make_interval(secs => %(seconds)s)
WHERE NOT EXISTS (  -- a waiter's polling must not lock the row
    SELECT FROM flowc_conversations
    WHERE id = %(id)s AND claim <> %(claim)s AND claimed_until > now()
)
ON CONFLICT (id) DO UPDATE SET claim = excluded.claim, claimed_until = excluded.claimed_until
WHERE c.claim IS NULL OR c.claim = excluded.claim OR c.claimed_until <= now()
RETURNING revision
"""
_RENEW = """
UPDATE flowc_conversations SET claimed_until = now() + make_interval(secs => %s)
WHERE id = ANY(%s) AND claim = ANY(%s)
"""
_UNCLAIM = """
WITH never_saved AS (
    DELETE FROM flowc_conversations WHERE id = %(id)s AND claim = %(claim)s AND revision = 0
)
UPDATE flowc_conversations SET claim = NULL
WHERE id = %(id)s AND claim = %(claim)s AND revision <> 0
"""
_LOAD = """
SELECT revision, saved, state, paged,
    ARRAY(SELECT page FROM flowc_history WHERE id = c.id ORDER BY page),
    ARRAY(SELECT messages FROM flowc_history WHERE id = c.id ORDER BY page)
FROM flowc_conversations c WHERE id = %(id)s AND revision <> 0
"""
# The row already has the revision if only the answer to an earlier try was lost.
_WRITE = """
UPDATE flowc_conversations
SET revision = %(revision)s, saved = %(saved)s, working = %(working)s, paged = %(paged)s,
    state = %(state)s, claim = CASE WHEN %(final)s THEN nullif(claim, %(claim)s) ELSE claim END
WHERE id = %(id)s AND (claim = %(claim)s OR revision = %(revision)s)
RETURNING id
"""
_PAGES = """, dropped AS (
    DELETE FROM flowc_history WHERE id IN (SELECT id FROM written) AND page < %(first_page)s
), added AS (
    INSERT INTO flowc_history (id, page, messages)
    SELECT * FROM written, unnest(%(numbers)s::integer[], %(pages)s::text[])
    ON CONFLICT DO NOTHING
)"""
# It sees the row as it was before `written`, so a second try adds nothing.
_ENTRY = """, appended AS (
    INSERT INTO flowc_journal (id, turn, entry)
    SELECT id, 1 + coalesce((SELECT max(turn) FROM flowc_journal WHERE id = %(id)s), 0), %(entry)s
    FROM written WHERE NOT EXISTS (
        SELECT FROM flowc_conversations WHERE id = %(id)s AND revision = %(revision)s
    )
    ON CONFLICT DO NOTHING
)"""
_SWEEP = """
DELETE FROM flowc_conversations WHERE id IN (
    SELECT id FROM flowc_conversations
    WHERE saved < %(before)s AND (claim IS NULL OR claimed_until <= now())
    LIMIT %(limit)s FOR UPDATE SKIP LOCKED
)
RETURNING id
"""


class PostgresStore(DatabaseStore):
    def __init__(
        self,
        conninfo: str,
        keep_seconds: float,
        lease_seconds: float,
        retry_seconds: float,
        pool_size: int,
        read_only: bool,
    ) -> None:
        super().__init__(keep_seconds, read_only)
        self._lease_seconds, self._retry_seconds = lease_seconds, retry_seconds
        self._heartbeat = _Heartbeat(conninfo, lease_seconds)
        self._pool = AsyncConnectionPool(
            conninfo,
            kwargs={"autocommit": True, **_UNPREPARED},
            min_size=1,
            max_size=pool_size,
            open=False,
            # Its pauses between attempts double, so it is started afresh each second.
            reconnect_timeout=1,
            reconnect_failed=AsyncConnectionPool.check,
        )

    @classmethod
    async def open(
        cls,
        url: str,
        keep_seconds: float,
        lease_seconds: float,
        retry_seconds: float,
        pool_size: int,
        read_only: bool = False,
    ) -> Self:
        try:
            given: dict[str, Any] = {**_CONNECTION, **conninfo_to_dict(url)}
        except psycopg.Error as error:
            # Its other messages quote the URL, password and all.
            cause = _cause(error) if "query parameter" in str(error) else "malformed"
            raise ConfigError(f"the PostgreSQL URL is wrong: {cause}") from None
        conninfo = make_conninfo(**given)
        try:
            async with await psycopg.AsyncConnection.connect(conninfo) as connection:
                found = await connection.execute("SELECT to_regclass('flowc_history')")
                if await found.fetchone() == (None,):
                    if read_only:
                        raise StoreError("PostgreSQL: this database has no tables of flowc's")
                    await connection.execute(_SCHEMA)
        except psycopg.Error as error:
            raise StoreError(f"PostgreSQL: {_cause(error)}") from None
        store = cls(conninfo, keep_seconds, lease_seconds, retry_seconds, pool_size, read_only)
        await store._pool.open()
        store._heartbeat.start()
        return store

    async def prepare_journal(self) -> None:
        if not await self._run(_MAY_JOURNAL):
            try:
                await self._run(_JOURNAL_SCHEMA)
            except StoreError as error:
                if not isinstance(error.__context__, psycopg.errors.InsufficientPrivilege):
                    raise
                cause = _cause(error.__context__)
                raise JournalForbidden(f"this role cannot create flowc_journal: {cause}") from None
        if await self._run(_MAY_JOURNAL) != [(True,)]:
            raise JournalForbidden("this role needs SELECT and INSERT on flowc_journal")

    async def close(self) -> None:
        self._heartbeat.stopping.set()
        await super().close()
        await self._pool.close()

    async def _claim(self, id: str, claim: int) -> int | None:
        found = await self._run(_CLAIM, id=id, claim=claim, seconds=self._lease_seconds)
        if not found:
            return None
        self._heartbeat.claims[claim] = id
        return int(found[0][0])

    async def _unclaim(self, id: str, claim: int) -> None:
        self._heartbeat.claims.pop(claim, None)
        with suppress(psycopg.Error):  # then it lapses by itself
            await self._try(_UNCLAIM, {"id": id, "claim": claim}, patience=1)

    async def _load(self, id: str) -> Row | None:
        for *columns, numbers, pages in await self._run(_LOAD, id=id):
            return Row._make((*columns, list(zip(numbers, pages, strict=True))))
        return None

    async def _write(
        self, lease: DatabaseLease, change: Change, revision: int, final: bool
    ) -> bool:
        more = _PAGES * (change.first_page is not None) + _ENTRY * (change.entry is not None)
        written = await self._run(
            f"WITH written AS ({_WRITE}){more} SELECT id FROM written" if more else _WRITE,
            **change._asdict(),
            numbers=[number for number, _ in change.new_pages],
            pages=[page for _, page in change.new_pages],
            id=lease.id,
            claim=lease.claim,
            revision=revision,
            saved=time.time(),
            final=final,
        )
        if final:
            self._heartbeat.claims.pop(lease.claim, None)
        return bool(written)

    async def _entries(self, id: str, after: int, limit: int) -> list[tuple[int, str]]:
        if not await self._run(_MAY_JOURNAL):
            return []
        query = """SELECT turn, entry FROM flowc_journal
                   WHERE id = %(id)s AND turn > %(after)s ORDER BY turn LIMIT %(limit)s"""
        return await self._run(query, id=id, after=after, limit=limit)

    async def _erase(self, id: str) -> float | None:
        query = "DELETE FROM flowc_conversations WHERE id = %(id)s RETURNING saved"
        found = await self._run(query, id=id)
        return found[0][0] or None if found else None

    async def _sweep(self, before: float) -> None:
        while await self._run(_SWEEP, before=before, limit=_SWEEP_BATCH):
            pass

    async def _working(self, since: float) -> list[str]:
        query = "SELECT id FROM flowc_conversations WHERE working AND saved >= %(since)s"
        return [id for (id,) in await self._run(query, since=since)]

    async def _recent(self, prefix: str, limit: int, since: float) -> list[str]:
        query = """SELECT id FROM flowc_conversations
                   WHERE starts_with(id, %(prefix)s) AND revision <> 0 AND saved >= %(since)s
                   ORDER BY saved DESC LIMIT %(limit)s"""
        return [id for (id,) in await self._run(query, prefix=prefix, since=since, limit=limit)]

    async def _run(self, query: str, **parameters: object) -> list[Any]:
        deadline, pause = time.monotonic() + self._retry_seconds, 0.005
        while True:
            try:
                patience = max(deadline - time.monotonic(), 1)
                return await self._try(query, parameters, patience)
            except psycopg.Error as error:
                passing = isinstance(error, psycopg.OperationalError)
                if not passing or self._pool.closed or time.monotonic() > deadline:
                    raise StoreError(f"PostgreSQL: {_cause(error)}") from None
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, 0.25)

    async def _try(self, query: str, parameters: dict[str, object], patience: float) -> list[Any]:
        try:
            async with (
                asyncio.timeout(patience + _STATEMENT_SECONDS),
                self._pool.connection(timeout=patience) as connection,
            ):
                cursor = await connection.execute(query, parameters)
                return await cursor.fetchall() if cursor.description else []
        except TimeoutError:
            raise psycopg.OperationalError("the server does not answer") from None


class _Heartbeat(threading.Thread):
    """Renews a process's claims. A thread, so that an action which blocks the loop loses none."""

    def __init__(self, conninfo: str, lease_seconds: float) -> None:
        super().__init__(name="flowc leases", daemon=True)
        self.claims: dict[int, str] = {}
        self.stopping = threading.Event()
        self._conninfo, self._lease_seconds = conninfo, lease_seconds

    def run(self) -> None:
        while not self.stopping.wait(self._lease_seconds / 16):
            if self.claims:
                with suppress(psycopg.Error):  # turns report it, when they write
                    self._renew_while_connected()

    def _renew_while_connected(self) -> None:
        with psycopg.connect(self._conninfo, autocommit=True, **_UNPREPARED) as connection:
            while not self.stopping.is_set():
                if claims := self.claims.copy():
                    held = list(claims.values()), list(claims)
                    connection.execute(_RENEW, (self._lease_seconds, *held))
                self.stopping.wait(self._lease_seconds / 4)


def _cause(error: psycopg.Error) -> str:
    """Only the first line: the details may quote a row."""
    return str(error).partition("\n")[0]
