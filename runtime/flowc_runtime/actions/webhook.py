"""Running an action on an action server."""

import hashlib
import json
from typing import Any

import httpx2

from flowc_runtime.actions import ActionResult
from flowc_runtime.actions.tracker import tracker_of
from flowc_runtime.engine.ports import TurnView
from flowc_runtime.errors import CallError
from flowc_runtime.net.endpoints import open_endpoint
from flowc_runtime.net.http import deadline
from flowc_runtime.spec.config import ActionEndpoint

PROTOCOL_VERSION = "3.16.0"
# A larger domain goes by its digest, until the server asks. Old servers never ask.
ALWAYS_SENT_BYTES = 64 * 1024
_NEEDS_DOMAIN = 449
_OWNER = "the action server"


class Webhook:
    def __init__(self, endpoint: ActionEndpoint, timeout: float) -> None:
        self._client, self._url = open_endpoint(endpoint, _OWNER, patience=timeout / 2)
        self._server = f"{_OWNER} at {self._url.netloc.decode()}"  # holds no secret
        self._digest = ""
        self._large = False

    async def call(self, name: str, turn: TurnView, domain: dict[str, Any]) -> ActionResult:
        if not self._digest:
            encoded = json.dumps(domain).encode()
            self._digest = hashlib.sha256(encoded).hexdigest()
            self._large = len(encoded) > ALWAYS_SENT_BYTES
        request = {
            "next_action": name,
            "sender_id": turn.conversation_id,
            "tracker": tracker_of(turn),
            "domain_digest": self._digest,
            "version": PROTOCOL_VERSION,
        }
        whole = {**request, "domain": domain}
        response = await self._post(name, request if self._large else whole)
        if response.status_code == _NEEDS_DOMAIN:
            response = await self._post(name, whole)
        return self._result(name, response)

    async def close(self) -> None:
        await self._client.aclose()

    async def _post(self, name: str, request: dict[str, Any]) -> httpx2.Response:
        try:
            async with deadline(None):  # the dispatcher has one for every kind of action
                return await self._client.post(self._url, content=json.dumps(request))
        except CallError as error:
            raise CallError(f"{self._server} did not answer for {name}: {error}") from None

    def _result(self, name: str, response: httpx2.Response) -> ActionResult:
        try:
            body = response.json()
        except (ValueError, RecursionError):
            body = None
        if not response.is_success:
            cause = body.get("error") if isinstance(body, dict) else None
            raise CallError(
                f"{self._server} answered {response.status_code} for {name}:"
                f" {str(cause or response.reason_phrase)[:500]}"
            )
        if isinstance(body, dict):
            parts = [body.get(key) or [] for key in ActionResult._fields]
            if all(_is_list_of_objects(part) for part in parts):
                return ActionResult(*parts)
        raise CallError(
            f"{self._server} answered {name} with something other than lists of"
            " `events` and `responses`"
        )


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
