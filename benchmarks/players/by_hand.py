"""The floor: a state machine that can do this dialogue and nothing else."""

from contextlib import asynccontextmanager, closing


def advance(state, value):
    match state.pop("asked", None):
        case None:
            state["asked"] = "recipient"
            return ["Who is it for?"]
        case "recipient":
            state.update(recipient=value, asked="amount")
            return ["How much?"]
        case "amount" if value <= 0:
            state["asked"] = "amount"
            return ["The amount must be above zero.", "How much?"]
        case "amount":
            state.update(amount=value, asked="confirmed")
            warning = ["That is a large amount."] if value > 1000 else []
            return [*warning, f"Send {value} to {state['recipient']}?"]
        case "confirmed":
            state.clear()
            return ["Sent." if value else "Nothing was sent.", "Anything else?"]


def start(database=None):
    return _on_sqlite(database) if database else _in_memory()


@asynccontextmanager
async def _in_memory():
    states = {}

    async def send(conversation, slot, value):
        return advance(states.setdefault(conversation, {}), value)

    yield send


@asynccontextmanager
async def _on_sqlite(database):
    import json

    async def send(conversation, slot, value):
        with db:
            query = "SELECT state FROM states WHERE id = ?"
            row = db.execute(query, [conversation]).fetchone()
            state = json.loads(row[0]) if row else {}
            reply = advance(state, value)
            saved = conversation, json.dumps(state)
            db.execute("REPLACE INTO states VALUES (?, ?)", saved)
        return reply

    with closing(database.connect()) as db:
        db.execute("CREATE TABLE states (id TEXT PRIMARY KEY, state TEXT)")
        yield send
