"""What the command line can say about the server."""

from collections.abc import Sequence
from typing import NamedTuple


class ServerSettings(NamedTuple):
    name: str = "assistant"
    token: str | None = None
    cors: Sequence[str] = ()  # origins, or "*"
    a2a: bool = False  # offer the assistant as an A2A agent too
    max_body: int = 1024 * 1024  # bytes
    max_queue: int = 8  # turns of one conversation, running or waiting
    max_turns: int = 1000  # likewise, of all conversations
    jwt_key: str | None = None  # checks users' tokens
    jwt_method: str = "HS256"

    @property
    def max_frame(self) -> int:
        """Bytes up to which a socket's oversized message is answered. More closes the socket."""
        return max(16 * 1024 * 1024, 2 * self.max_body)
