"""What the benchmarks of the server share: a served bank, and a light HTTP client."""

import asyncio
import json
import sys
import time
from contextlib import ExitStack

from tests.support.projects import compile_to, write_project
from tests.support.replicas import Replica

TOKEN = "benchmark-token"
CLIENTS = 32  # each sends its next message as soon as it has a reply

_BANK = """
slots:
  reference: {type: text}
  amount: {type: float}
  sure: {type: bool}
responses:
  utter_ask_reference: [{text: Which invoice?}]
  utter_ask_amount: [{text: "How much for {reference}?"}]
  utter_ask_sure: [{text: "Pay {amount} for {reference}?"}]
  utter_paid: [{text: "Paid {amount} for {reference}."}]
  utter_noted: [{text: "Noted {reference}."}]
  utter_call_interrupted: [{text: Cut off.}]
mcp_servers:
  - {name: bank, url: "${BANK_URL}", type: http}
flows:
  pay:
    description: pay an invoice
    run_pattern_completed: false
    steps:
      - collect: reference
      - collect: amount
      - collect: sure
      - call: transfer
        mcp_server: bank
        mapping:
          input: [{param: reference, slot: reference}, {param: amount, slot: amount}]
          output: []
      - action: utter_paid
  note:
    description: take note of an invoice
    run_pattern_completed: false
    steps:
      - collect: reference
      - action: utter_noted
"""


def serve_bank(stack: ExitStack, folder, count, store, bank_url="http://127.0.0.1:0"):
    """Starts `count` replicas of `python -m bank serve`, which end with `stack`."""
    compile_to(write_project(folder / "project", _BANK), folder / "bank")
    command = [sys.executable, "-m", "bank", "serve", "--offline", "--store", store]
    return [
        stack.enter_context(
            Replica(command, folder, f"replica-{n}", BANK_URL=bank_url, FLOWC_TOKEN=TOKEN)
        )
        for n in range(count)
    ]


async def converse(replicas, senders):
    """The seconds that each turn took. With two replicas, a conversation uses both."""
    latencies = []

    async def client(number):
        connections = [Connection(replica) for replica in replicas]
        for sender in senders:
            script = (
                ("/StartFlow(note)", "Which invoice?"),
                (f"/SetSlots(reference={sender})", f"Noted {sender}."),
            )
            for turn, (message, expected) in enumerate(script, number):
                started = time.perf_counter()
                reply = await connections[turn % len(replicas)].say(sender, message)
                latencies.append(time.perf_counter() - started)
                if reply != [expected]:
                    raise RuntimeError(f"{sender} got {reply} for {message}")
        for connection in connections:
            connection.close()

    await asyncio.gather(*map(client, range(CLIENTS)))
    return latencies


class Connection:
    """Just enough HTTP/1.1, since httpx would use more of the machine than the server."""

    def __init__(self, replica):
        self._port, self._streams = replica.port, None

    async def say(self, sender, message, key=None):
        """The reply's texts. Raises `OSError` if there is none."""
        body = json.dumps({"sender": sender, "message": message})
        headers = f"Idempotency-Key: {key}\r\n" if key else ""
        items = await self._request("POST /webhooks/rest/webhook", body, headers)
        return [item["text"] for item in items]

    async def history(self, sender):
        found = await self._request(f"GET /conversations/{sender}")
        return [message["text"] for message in found["messages"]]

    async def journal(self, sender):
        entries, after = [], 0
        while after is not None:
            page = await self._request(f"GET /conversations/{sender}/journal?after={after}")
            entries, after = entries + page["entries"], page["next"]
        return entries

    def close(self):
        if self._streams:
            self._streams[1].close()
            self._streams = None

    async def _request(self, line, body="", headers=""):
        try:
            self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
            reader, writer = self._streams
            writer.write(
                f"{line} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\n"
                f"{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            length = head.partition(b"content-length: ")[2].partition(b"\r")[0]
            answer = json.loads(await reader.readexactly(int(length)))
        except (OSError, EOFError) as error:
            self.close()
            raise ConnectionError(error) from None
        if (status := int(head.split()[1])) in (429, 503):
            raise ConnectionError(answer)
        if status != 200:
            raise RuntimeError(f"{line}: {status} {answer}")
        return answer
