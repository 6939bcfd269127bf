"""A lock for each conversation, shared by the processes of one machine: a byte of a file.

It takes no write, and the system frees it the moment that its process dies.
"""

import os
import sys
import zlib
from _thread import allocate_lock
from typing import ClassVar

if sys.platform == "win32":
    import msvcrt

    def _set_lock(file: int, byte: int, locked: bool) -> None:
        os.lseek(file, byte, os.SEEK_SET)
        msvcrt.locking(file, msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_lock(file: int, byte: int, locked: bool) -> None:
        mode = fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN
        fcntl.lockf(file, mode, 1, byte)


class FileLocks:
    """The system's locks belong to a whole process, so its stores share one of these a file."""

    _open: ClassVar[dict[str, "FileLocks"]] = {}
    _guard = allocate_lock()

    def __init__(self, path: str) -> None:
        self._path = path
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._claims: dict[int, int] = {}  # by byte
        self._users = 0

    @classmethod
    def open(cls, path: str) -> "FileLocks":
        with cls._guard:
            if path not in cls._open:
                cls._open[path] = cls(path)
            cls._open[path]._users += 1
            return cls._open[path]

    def close(self) -> None:
        with self._guard:
            self._users -= 1
            if not self._users:
                os.close(self._open.pop(self._path)._file)
                self._claims.clear()

    def acquire(self, id: str, claim: int) -> bool:
        byte = _byte(id)
        if self._claims.setdefault(byte, claim) != claim:
            return False
        try:
            _set_lock(self._file, byte, True)
        except (BlockingIOError, PermissionError):
            del self._claims[byte]
            return False
        return True

    def release(self, id: str, claim: int) -> None:
        byte = _byte(id)
        if self._claims.get(byte) == claim:
            try:
                _set_lock(self._file, byte, False)
            except OSError:
                pass  # it was never granted
            del self._claims[byte]


def _byte(id: str) -> int:
    """62 bits, so that two conversations do not share one. Every version must agree on it."""
    data = id.encode()
    return zlib.crc32(data) << 30 ^ zlib.crc32(data[::-1])
