"""Conversations in an SQLite file, which the processes of one machine can share.

Statements run on the event loop: handing one to a thread would cost more than it does.
Waiting for another process's write does not block the loop.
"""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from flowc_runtime.errors import StoreError
from flowc_runtime.stores.database import DatabaseLease, DatabaseStore
from flowc_runtime.stores.file_locks import FileLocks
from flowc_runtime.stores.rows import Change, Row

T = TypeVar("T")

SYNCHRONOUS = ("off", "normal", "full", "extra")
_BUSY_SECONDS = 10
_SWEEP_BATCH = 200  # rows looked at before other work gets its turn

_SCHEMA = """
CREATE TABLE IF NOT EXISTS flowc_conversations (
    id TEXT PRIMARY KEY,
    revision INTEGER NOT NULL,
    saved REAL NOT NULL,
    working INTEGER NOT NULL,
    paged INTEGER NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS flowc_working ON flowc_conversations (id) WHERE working;
CREATE TABLE IF NOT EXISTS flowc_history (
    id TEXT NOT NULL,
    page INTEGER NOT NULL,
    messages TEXT NOT NULL,
    PRIMARY KEY (id, page)
);
"""
# A trigger, so that a release which knows of no journal deletes it too.
_JOURNAL_SCHEMA = """
CREATE TABLE IF NOT EXISTS flowc_journal (
    id TEXT NOT NULL,
    turn INTEGER NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (id, turn)
);
CREATE TRIGGER IF NOT EXISTS flowc_journal_deleted AFTER DELETE ON flowc_conversations
BEGIN DELETE FROM flowc_journal WHERE id = old.id; END;
"""
_APPEND = """
INSERT INTO flowc_journal (id, turn, entry)
VALUES (?, 1 + coalesce((SELECT max(turn) FROM flowc_journal WHERE id = ?), 0), ?)
"""
_ADD_PAGE = "INSERT OR REPLACE INTO flowc_history (id, page, messages) VALUES (?, ?, ?)"
_DROP_PAGES = "DELETE FROM flowc_history WHERE id = ? AND page < ?"
_INSERT = """
INSERT OR IGNORE INTO flowc_conversations (revision, saved, working, paged, state, id)
VALUES (?, ?, ?, ?, ?, ?)
"""
_UPDATE = """
UPDATE flowc_conversations SET revision = ?, saved = ?, working = ?, paged = ?, state = ?
WHERE id = ? AND revision = ?
"""


class SqliteStore(DatabaseStore):
    def __init__(self, path: str, keep_seconds: float, read_only: bool) -> None:
        self._path = path
        with ExitStack() as opened:
            if read_only:
                os.stat(path)  # for its error, which says more than SQLite's
            else:
                self._locks = FileLocks.open(f"{path}-locks")
                opened.callback(self._locks.close)
                if not os.path.exists(path):  # conversations are private
                    os.close(os.open(path, os.O_CREAT, 0o600))
            self._db = sqlite3.connect(path, timeout=0, isolation_level=None)
            opened.callback(self._db.close)
            self._opened = opened.pop_all()
        super().__init__(keep_seconds, read_only)

    @classmethod
    async def open(
        cls, path: str, keep_seconds: float, synchronous: str, read_only: bool = False
    ) -> Self:
        path = os.path.realpath(path)  # every process must find the same lock file
        try:
            store = cls(path, keep_seconds, read_only)
        except (OSError, ValueError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", error)
            raise StoreError(f"cannot open {path}: {cause}") from None
        pragmas = f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous};"
        script = "PRAGMA query_only = ON" if read_only else pragmas + _SCHEMA
        try:
            await store._run(store._db.executescript, script)
        except BaseException:
            await store.close()
            raise
        return store

    async def prepare_journal(self) -> None:
        await self._run(self._db.executescript, _JOURNAL_SCHEMA)

    async def close(self) -> None:
        await super().close()
        self._opened.close()

    async def _claim(self, id: str, claim: int) -> int | None:
        try:
            if not self._locks.acquire(id, claim):
                return None
        except OSError as error:
            raise StoreError(f"cannot lock {self._path}: {error}") from None
        query = "SELECT revision FROM flowc_conversations WHERE id = ?"
        found = await self._run(self._select, query, id)
        return found[0][0] if found else 0

    async def _unclaim(self, id: str, claim: int) -> None:
        self._locks.release(id, claim)

    async def _load(self, id: str) -> Row | None:
        row = "SELECT revision, saved, state, paged FROM flowc_conversations WHERE id = ?"
        pages = "SELECT page, messages FROM flowc_history WHERE id = ? ORDER BY page"

        def load() -> Row | None:
            with self._db:
                self._db.execute("BEGIN")
                found = self._select(row, id)
                return Row._make((*found[0], self._select(pages, id))) if found else None

        return await self._run(load)

    async def _write(
        self, lease: DatabaseLease, change: Change, revision: int, final: bool
    ) -> bool:
        row_only = change.first_page is None and change.entry is None
        write = self._write_row if row_only else self._write_all
        written = await self._run(write, lease, change, revision)
        if written and final:
            self._locks.release(lease.id, lease.claim)
        return written

    def _write_row(self, lease: DatabaseLease, change: Change, revision: int) -> bool:
        """Only over the revision that was loaded, in case the file's lock has failed us."""
        row = (revision, time.time(), change.working, change.paged, change.state, lease.id)
        if loaded := lease.conversation.revision:
            return self._db.execute(_UPDATE, (*row, loaded)).rowcount == 1
        return self._db.execute(_INSERT, row).rowcount == 1

    def _write_all(self, lease: DatabaseLease, change: Change, revision: int) -> bool:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            if not self._write_row(lease, change, revision):
                return False
            if change.entry is not None:
                db.execute(_APPEND, (lease.id, lease.id, change.entry))
            if change.first_page is not None:
                db.execute(_DROP_PAGES, (lease.id, change.first_page))
                db.executemany(_ADD_PAGE, [(lease.id, *page) for page in change.new_pages])
            db.execute("COMMIT")  # cached, unlike the one that the connection would run
        return True

    async def _entries(self, id: str, after: int, limit: int) -> list[tuple[int, str]]:
        if not await self._run(self._select, "PRAGMA table_info(flowc_journal)"):
            return []
        query = """SELECT turn, entry FROM flowc_journal
                   WHERE id = ? AND turn > ? ORDER BY turn LIMIT ?"""
        return await self._run(self._select, query, id, after, limit)

    async def _erase(self, id: str) -> float | None:
        return (await self._run(self._delete, [id])).get(id)

    def _delete(self, ids: list[str], before: float = float("inf")) -> dict[str, float]:
        query = "SELECT id, saved FROM flowc_conversations WHERE id = ? AND saved < ?"
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            found = dict(row for id in ids for row in self._select(query, id, before))
            for table in ("flowc_conversations", "flowc_history"):
                db.executemany(f"DELETE FROM {table} WHERE id = ?", zip(found))
        return found

    async def _sweep(self, before: float) -> None:
        # A scan, since an index on `saved` would make every turn write a second page.
        query = """SELECT rowid, id, saved FROM flowc_conversations
                   WHERE rowid > ? ORDER BY rowid LIMIT ?"""
        last, claim = 0, next(self._numbers)
        while rows := await self._run(self._select, query, last, _SWEEP_BATCH):
            last = rows[-1][0]
            old = [id for _, id, saved in rows if saved < before]
            try:
                if free := [id for id in old if await self._claim(id, claim) is not None]:
                    await self._run(self._delete, free, before)
            finally:
                for id in old:
                    self._locks.release(id, claim)
            await asyncio.sleep(0.001)

    async def _working(self, since: float) -> list[str]:
        query = "SELECT id FROM flowc_conversations WHERE working AND saved >= ?"
        return [id for (id,) in await self._run(self._select, query, since)]

    async def _recent(self, prefix: str, limit: int, since: float) -> list[str]:
        query = """SELECT id FROM flowc_conversations WHERE id >= ? AND id < ? AND saved >= ?
                   ORDER BY saved DESC LIMIT ?"""
        found = await self._run(self._select, query, prefix, f"{prefix}\U0010ffff", since, limit)
        return [id for (id,) in found]

    def _select(self, query: str, *parameters: object) -> list[Any]:
        return self._db.execute(query, parameters).fetchall()

    async def _run(self, work: Callable[..., T], *arguments: object) -> T:
        """`work` is a whole transaction, so it can be tried again while the file is busy."""
        waited, pause = 0.0, 0.001
        while True:
            try:
                return work(*arguments)
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if code != sqlite3.SQLITE_BUSY or waited > _BUSY_SECONDS:
                    raise StoreError(f"{self._path}: {error}") from None
            await asyncio.sleep(pause)
            waited, pause = waited + pause, min(pause * 1.5, 0.02)
