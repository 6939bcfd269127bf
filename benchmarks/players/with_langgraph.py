"""LangGraph: a node a question, paused by `interrupt` and resumed by `Command`.

`durability="exit"` is its quickest mode that still saves every turn.
"""

from contextlib import ExitStack, asynccontextmanager, closing
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt


class Transfer(TypedDict, total=False):
    recipient: str
    amount: float
    remarks: list[str]  # said before the next question, or at the end


def ask_recipient(state: Transfer):
    return {"recipient": interrupt(["Who is it for?"])}


def ask_amount(state: Transfer):
    return {"amount": interrupt([*state["remarks"], "How much?"]), "remarks": []}


def after_amount(state: Transfer):
    if state["amount"] <= 0:
        return "reject_amount"
    return "warn" if state["amount"] > 1000 else "confirm"


def reject_amount(state: Transfer):
    return {"remarks": ["The amount must be above zero."]}


def warn(state: Transfer):
    return {"remarks": ["That is a large amount."]}


def confirm(state: Transfer):
    question = f"Send {state['amount']} to {state['recipient']}?"
    confirmed = interrupt([*state["remarks"], question])
    return {"remarks": ["Sent." if confirmed else "Nothing was sent.", "Anything else?"]}


def build(checkpointer):
    graph = StateGraph(Transfer)
    for node in (ask_recipient, ask_amount, reject_amount, warn, confirm):
        graph.add_node(node)
    graph.add_edge(START, "ask_recipient")
    graph.add_edge("ask_recipient", "ask_amount")
    graph.add_conditional_edges("ask_amount", after_amount)
    graph.add_edge("reject_amount", "ask_amount")
    graph.add_edge("warn", "confirm")
    graph.set_finish_point("confirm")
    return graph.compile(checkpointer=checkpointer)


@asynccontextmanager
async def start(database=None):
    async def send(conversation, slot, value):
        result = graph.invoke(
            Command(resume=value) if slot else {"remarks": []},
            {"configurable": {"thread_id": conversation}},
            durability="exit",
        )
        pauses = result.get("__interrupt__")
        return pauses[0].value if pauses else result["remarks"]

    with ExitStack() as stack:
        if database:
            from langgraph.checkpoint.sqlite import SqliteSaver

            graph = build(SqliteSaver(stack.enter_context(closing(database.connect()))))
        else:
            graph = build(InMemorySaver())
        yield send
