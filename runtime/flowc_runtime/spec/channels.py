"""The channels of `credentials.yml` that have settings. Any text may hold `${VAR}`."""

from typing import NamedTuple


class SocketIo(NamedTuple):
    user_message_evt: str = "user_uttered"
    bot_message_evt: str = "bot_uttered"
    session_persistence: bool = False  # the client names its conversation
    namespace: str = "/"
    socketio_path: str = "/socket.io"
    metadata_key: str = "metadata"
    jwt_key: str | None = None
    jwt_method: str = "HS256"
