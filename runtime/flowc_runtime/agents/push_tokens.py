"""The token that an agent's push updates show. Any replica can check it against the store."""

import base64
import hmac
import secrets

from flowc_runtime.stores import Store, check_id

PATH = "/agent/task_update"
HEADER = "X-A2A-Notification-Token"


def issue(conversation_id: str) -> str:
    """A secret, after the id that says where it is saved."""
    address = base64.urlsafe_b64encode(conversation_id.encode())
    return f"{address.decode().rstrip('=')}.{secrets.token_urlsafe(32)}"


async def redeem(token: str, store: Store) -> str | None:
    """The conversation whose agent was given `token`, if it is still with that agent."""
    try:
        address = base64.urlsafe_b64decode(token.partition(".")[0] + "==")
        conversation_id = address.decode()
        check_id(conversation_id)
    except ValueError:
        return None
    state = await store.read(conversation_id)
    for frame in state.stack if state else ():
        for agent in frame.agents.values():
            issued = agent["memory"].get("token")
            if issued and hmac.compare_digest(issued.encode(), token.encode()):
                return conversation_id
    return None
