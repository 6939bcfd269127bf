from contextlib import AsyncExitStack

import pytest

from tests.support.projects import build


class Chat:
    """One conversation. Calling it sends commands or a text, and gives the responses' names."""

    def __init__(self, bot):
        self.bot = bot
        self.reply = None

    async def __call__(self, *commands, text="", **options):
        if commands and isinstance(commands[0], str):
            self.reply = await self.bot.send("ada", commands[0], **options)
        else:
            self.reply = await self.bot.send("ada", text, commands=commands, **options)
        return [(m.response or m.text).removeprefix("utter_") for m in self.reply.messages]

    @property
    def slots(self):
        return self.reply.slots

    @property
    def texts(self):
        return [message.text for message in self.reply.messages]

    def events(self, kind, field):
        return [event[field] for event in self.reply.events if event["event"] == kind]


@pytest.fixture
async def talk(tmp_path):
    async with AsyncExitStack() as stack:

        async def start(yaml, files=None, **options):
            assistant = build(tmp_path, yaml, files)
            return Chat(await stack.enter_async_context(assistant.open(**options)))

        yield start
