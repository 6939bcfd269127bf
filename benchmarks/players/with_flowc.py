"""The project in benchmarks/transfer, compiled."""

from contextlib import asynccontextmanager
from importlib import import_module

from flowc_runtime import SetSlot, StartFlow


@asynccontextmanager
async def start(database=None, package="transfer", **options):
    async def send(conversation, slot, value):
        command = SetSlot(slot, value) if slot else StartFlow("transfer")
        reply = await bot.send(conversation, commands=[command])
        return [message.text for message in reply.messages]

    store = database.url if database else "memory://"
    async with import_module(package).assistant.open(store=store, **options) as bot:
        yield send
