"""LangGraph: one node for each message, which takes the answer and asks the next question.

That is quicker than pausing with `interrupt`, and `durability="exit"` is its quickest mode that
still saves every turn.
"""

from contextlib import ExitStack, asynccontextmanager, closing
from typing import Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph


class Transfer(TypedDict, total=False):
    answer: Any
    taker: str  # the node for the next message
    recipient: str
    amount: float
    reply: list[str]


def begin(state: Transfer):
    return {"taker": "take_recipient", "reply": ["Who is it for?"]}


def take_recipient(state: Transfer):
    return {"recipient": state["answer"], "taker": "take_amount", "reply": ["How much?"]}


def take_amount(state: Transfer):
    if (amount := state["answer"]) <= 0:
        return {"reply": ["The amount must be above zero.", "How much?"]}
    remarks = ["That is a large amount."] if amount > 1000 else []
    reply = [*remarks, f"Send {amount} to {state['recipient']}?"]
    return {"amount": amount, "taker": "take_confirmed", "reply": reply}


def take_confirmed(state: Transfer):
    outcome = "Sent." if state["answer"] else "Nothing was sent."
    return {"taker": "begin", "reply": [outcome, "Anything else?"]}


def build(checkpointer):
    graph = StateGraph(Transfer)
    for node in (begin, take_recipient, take_amount, take_confirmed):
        graph.add_node(node)
    graph.add_conditional_edges(START, lambda state: state.get("taker", "begin"))
    return graph.compile(checkpointer=checkpointer)


@asynccontextmanager
async def start(database=None):
    async def send(conversation, slot, value):
        thread = {"configurable": {"thread_id": conversation}}
        return graph.invoke({"answer": value}, thread, durability="exit")["reply"]

    with ExitStack() as stack:
        if database:
            from langgraph.checkpoint.sqlite import SqliteSaver

            graph = build(SqliteSaver(stack.enter_context(closing(database.connect()))))
        else:
            graph = build(InMemorySaver())
        yield send
