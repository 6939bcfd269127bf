"""Burr: one action for each message, which takes the answer and asks the next question.

The graph is built once, no tracker is attached, and a conversation's application stays
alive between turns, so nothing is read back from SQLite.
"""

from contextlib import ExitStack, asynccontextmanager

from burr.core import ApplicationBuilder, Condition, State, action, default
from burr.core.graph import GraphBuilder
from burr.core.persistence import SQLitePersister


@action(reads=[], writes=["reply"])
def begin(state: State) -> State:
    return state.update(reply=["Who is it for?"])


@action(reads=[], writes=["recipient", "reply"])
def take_recipient(state: State, answer: str) -> State:
    return state.update(recipient=answer, reply=["How much?"])


@action(reads=["recipient"], writes=["amount", "reply"])
def take_amount(state: State, answer: float) -> State:
    if answer <= 0:
        return state.update(amount=None, reply=["The amount must be above zero.", "How much?"])
    remarks = ["That is a large amount."] if answer > 1000 else []
    return state.update(amount=answer, reply=[*remarks, f"Send {answer} to {state['recipient']}?"])


@action(reads=[], writes=["reply"])
def take_confirmed(state: State, answer: bool) -> State:
    return state.update(reply=["Sent." if answer else "Nothing was sent.", "Anything else?"])


REFUSED = Condition.lmda(lambda state: state["amount"] is None, ["amount"])
GRAPH = (
    GraphBuilder()
    .with_actions(begin, take_recipient, take_amount, take_confirmed)
    .with_transitions(
        ("begin", "take_recipient"),
        ("take_recipient", "take_amount"),
        ("take_amount", "take_amount", REFUSED),
        ("take_amount", "take_confirmed", default),
        ("take_confirmed", "begin"),
    )
    .build()
)


@asynccontextmanager
async def start(database=None):
    applications = {}

    def build(conversation):
        builder = ApplicationBuilder().with_graph(GRAPH)
        builder = builder.with_identifiers(app_id=conversation)
        if not database:
            return builder.with_entrypoint("begin").build()
        return (
            builder.with_state_persister(persister)
            .initialize_from(
                persister,
                resume_at_next_action=True,
                default_state={},
                default_entrypoint="begin",
            )
            .build()
        )

    async def send(conversation, slot, value):
        if conversation not in applications:
            applications[conversation] = build(conversation)
        inputs = {"answer": value} if slot else {}
        *_, state = applications[conversation].step(inputs)
        return state["reply"]

    with ExitStack() as stack:
        if database:
            persister = SQLitePersister(database.path, connection=database.connect())
            stack.enter_context(persister).initialize()
        yield send
