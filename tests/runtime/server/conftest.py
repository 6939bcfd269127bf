import asyncio
from contextlib import AsyncExitStack

import httpx
import pytest

from flowc_runtime.server.app import create_app
from flowc_runtime.server.gateway import Gateway
from flowc_runtime.server.settings import ServerSettings
from tests.support.projects import build

WEBHOOK = "/webhooks/rest/webhook"

DESK = """
slots:
  city: {type: text}
responses:
  utter_ask_city: [{text: Which city?}]
  utter_wait: [{text: One moment.}]
  utter_booked: [{text: "Booked {city}."}]
  utter_brochure:
    - text: "  Lakes.\\n\\nHills.\\n"
      image: lake.png
      custom: {stars: 4}
    - {text: Not for REST, channel: slack}
  utter_choose:
    - text: "Which?\\n\\nPick one."
      buttons: [{title: Oslo, payload: /SetSlots(city=Oslo)}]
actions: [book]
flows:
  trip:
    description: book a trip
    run_pattern_completed: false
    steps:
      - collect: city
      - action: utter_wait
      - action: book
      - action: utter_booked
  brochure:
    description: show the brochure
    run_pattern_completed: false
    steps:
      - action: utter_brochure
      - action: utter_choose
"""


@pytest.fixture(scope="session")
def desk(tmp_path_factory):
    return build(tmp_path_factory.mktemp("desk"), DESK)


class Served(httpx.AsyncClient):
    """A client of the desk. Booking a trip to Slough takes until `go_on` is set."""

    def __init__(self, gateway):
        self.gateway, self.app = gateway, create_app(gateway)
        self.booking, self.go_on = asyncio.Event(), asyncio.Event()
        super().__init__(transport=httpx.ASGITransport(self.app), base_url="http://desk")

    async def say(self, message, sender="ada", **options):
        return await self.post(WEBHOOK, json={"sender": sender, "message": message}, **options)

    async def begin_slow_turn(self, sender="ada", **options):
        await self.say("/StartFlow(trip)", sender)
        self.booking.clear()
        turn = asyncio.create_task(self.say("/SetSlots(city=Slough)", sender, **options))
        await asyncio.wait_for(self.booking.wait(), 30)
        return turn


@pytest.fixture
async def serve(desk, tmp_path):
    async with AsyncExitStack() as stack:

        async def start(tracer=None, **settings):
            async def book(turn):
                await turn.flush()
                if turn.slots.city == "Slough":
                    client.booking.set()
                    await client.go_on.wait()
                elif turn.slots.city == "Atlantis":
                    raise ValueError(f"no way to {turn.slots.city!r}")

            opening = desk.open(
                store=f"sqlite:///{tmp_path}/desk.db",
                actions={"book": book},
                offline=True,
                tracer=tracer,
            )
            bot = await stack.enter_async_context(opening)
            client = Served(Gateway(bot, ServerSettings(**settings)))
            return await stack.enter_async_context(client)

        yield start


def texts(response):
    return [item.get("text") for item in response.json()]
