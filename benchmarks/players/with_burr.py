"""Burr: an action a step, halting before each action that takes the user's input.

The graph is built once, no tracker is attached, and a conversation's application stays
alive between turns, so nothing is read back from SQLite.
"""

from contextlib import ExitStack, asynccontextmanager

from burr.core import ApplicationBuilder, State, action, default, expr, when
from burr.core.graph import GraphBuilder
from burr.core.persistence import SQLitePersister


@action(reads=[], writes=["reply"])
def ask_recipient(state: State) -> State:
    return state.update(reply=["Who is it for?"])


@action(reads=[], writes=["recipient"])
def take_recipient(state: State, answer: str) -> State:
    return state.update(recipient=answer)


@action(reads=[], writes=["reply"])
def ask_amount(state: State) -> State:
    return state.update(reply=["How much?"])


@action(reads=[], writes=["amount", "reply"])
def take_amount(state: State, answer: float) -> State:
    return state.update(amount=answer, reply=[])


@action(reads=[], writes=["reply"])
def reject_amount(state: State) -> State:
    return state.update(reply=["The amount must be above zero.", "How much?"])


@action(reads=[], writes=["reply"])
def warn(state: State) -> State:
    return state.update(reply=["That is a large amount."])


@action(reads=["amount", "recipient", "reply"], writes=["reply"])
def ask_confirmed(state: State) -> State:
    return state.append(reply=f"Send {state['amount']} to {state['recipient']}?")


@action(reads=[], writes=["confirmed"])
def take_confirmed(state: State, answer: bool) -> State:
    return state.update(confirmed=answer)


@action(reads=[], writes=["reply"])
def sent(state: State) -> State:
    return state.update(reply=["Sent.", "Anything else?"])


@action(reads=[], writes=["reply"])
def not_sent(state: State) -> State:
    return state.update(reply=["Nothing was sent.", "Anything else?"])


GRAPH = (
    GraphBuilder()
    .with_actions(ask_recipient, take_recipient, ask_amount, take_amount, reject_amount)
    .with_actions(warn, ask_confirmed, take_confirmed, sent, not_sent)
    .with_transitions(
        ("ask_recipient", "take_recipient"),
        ("take_recipient", "ask_amount"),
        (["ask_amount", "reject_amount"], "take_amount"),
        ("take_amount", "reject_amount", expr("amount <= 0")),
        ("take_amount", "warn", expr("amount > 1000")),
        ("take_amount", "ask_confirmed", default),
        ("warn", "ask_confirmed"),
        ("ask_confirmed", "take_confirmed"),
        ("take_confirmed", "sent", when(confirmed=True)),
        ("take_confirmed", "not_sent", default),
        (["sent", "not_sent"], "ask_recipient"),
    )
    .build()
)
WAITS = ["ask_recipient", "take_recipient", "take_amount", "take_confirmed"]


@asynccontextmanager
async def start(database=None):
    applications = {}

    def build(conversation):
        builder = ApplicationBuilder().with_graph(GRAPH)
        builder = builder.with_identifiers(app_id=conversation)
        if not database:
            return builder.with_entrypoint("ask_recipient").build()
        return (
            builder.with_state_persister(persister)
            .initialize_from(
                persister,
                resume_at_next_action=True,
                default_state={},
                default_entrypoint="ask_recipient",
            )
            .build()
        )

    async def send(conversation, slot, value):
        if conversation not in applications:
            applications[conversation] = build(conversation)
        inputs = {"answer": value} if slot else {}
        *_, state = applications[conversation].run(halt_before=WAITS, inputs=inputs)
        return state["reply"]

    with ExitStack() as stack:
        if database:
            persister = SQLitePersister(database.path, connection=database.connect())
            stack.enter_context(persister).initialize()
        yield send
