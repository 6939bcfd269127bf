"""Users' tokens, as an application's back end would sign them."""

import time

import jwt

KEY = "a key of thirty-two bytes, or more"


def token_for(conversation_id, seconds=3600, key=KEY, **claims):
    return jwt.encode({"sub": conversation_id, "exp": time.time() + seconds, **claims}, key)
