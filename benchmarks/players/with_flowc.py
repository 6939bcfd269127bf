"""The project in benchmarks/transfer, compiled to a package named `transfer`."""

from contextlib import asynccontextmanager

from transfer import assistant

from flowc_runtime import SetSlot, StartFlow


@asynccontextmanager
async def start(database=None, journal=False):
    async def send(conversation, slot, value):
        command = SetSlot(slot, value) if slot else StartFlow("transfer")
        reply = await bot.send(conversation, commands=[command])
        return [message.text for message in reply.messages]

    store = database.url if database else "memory://"
    async with assistant.open(store=store, journal=journal) as bot:
        yield send
