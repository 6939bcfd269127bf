"""A token for each user: a signed JWT that names the one conversation that its bearer may hold."""

import math
import time
from typing import NamedTuple

from starlette.exceptions import HTTPException

from flowc_runtime.errors import ConfigError

_EXPIRED = "the token has expired"


class User(NamedTuple):
    conversation_id: str | None  # None if the token names none
    expires: float  # seconds since the epoch

    @property
    def expired(self) -> bool:
        return time.time() >= self.expires

    def require(self, conversation_id: str) -> None:
        if self.expired:
            raise unauthorized(_EXPIRED)
        if self.conversation_id is None:
            raise HTTPException(403, "the token names no conversation: give it a `sub`")
        if self.conversation_id != conversation_id:
            raise HTTPException(403, "the token is for another conversation")


class UserTokens:
    def __init__(self, key: str, method: str) -> None:
        try:
            import jwt
        except ImportError:
            raise ConfigError('users\' tokens need PyJWT: pip install "pyjwt[crypto]"') from None
        if not key.strip() or method == "none":
            raise ConfigError("users' tokens need a key and a method that signs")
        try:
            self._key = jwt.get_algorithm_by_name(method).prepare_key(key)
        except NotImplementedError:
            raise ConfigError(f"PyJWT has no method `{method}`; try HS256 or RS256") from None
        except (jwt.PyJWTError, ValueError, TypeError):
            raise ConfigError(f"the key of users' tokens is no key for {method}") from None
        self._method = method

    def verify(self, token: str) -> User:
        import jwt

        try:
            claims = jwt.decode(token, self._key, algorithms=[self._method])
            expires = float(claims.get("exp", math.inf))
        except jwt.ExpiredSignatureError:
            raise unauthorized(_EXPIRED) from None
        except (jwt.PyJWTError, ValueError, TypeError, OverflowError):
            raise unauthorized("the token is not valid") from None
        user = claims.get("user")  # as in Rasa's tokens, whose `role` gives nothing here
        named = claims.get("sub", user.get("username") if isinstance(user, dict) else None)
        return User(named if isinstance(named, str) else None, expires)


def unauthorized(cause: str) -> HTTPException:
    return HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
