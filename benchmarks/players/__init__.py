"""The same dialogue, written four ways.

Each module has `start(database=None)`, a context that gives `send(conversation, slot,
value)`. With a database, a turn is committed to SQLite before `send` returns.
"""

# Those that flowc is measured against, by module.
NAMES = {"with_burr": "Burr", "with_langgraph": "LangGraph", "by_hand": "by hand"}


class Database:
    """An SQLite file, as durable for one player as for another."""

    def __init__(self, path, synchronous="full"):
        self.path, self.synchronous = str(path), synchronous

    @property
    def url(self):
        return f"sqlite:///{self.path}?synchronous={self.synchronous}"

    def connect(self):
        import sqlite3

        connection = sqlite3.connect(self.path, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"PRAGMA synchronous = {self.synchronous}")
        return connection
