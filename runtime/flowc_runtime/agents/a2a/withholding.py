"""What an external agent is not told: the values of private slots."""

from collections.abc import Collection

from flowc_runtime.agents.custom.schemas import AgentInput
from flowc_runtime.net.redaction import current_secrets


def with_texts_masked(input: AgentInput) -> AgentInput:
    if (secrets := current_secrets.get(None)) is None:
        return input
    history, said = input.conversation_history, input.user_message
    input.user_message = secrets.for_agent(said)
    if said:
        history = input.user_message.join(map(secrets.for_agent, history.rsplit(said, 1)))
    input.conversation_history = secrets.for_agent(history)
    for event in input.events:
        event.text = event.text and secrets.for_agent(event.text)
    return input


def less_private_slots(
    input: AgentInput, offered: Collection[str], private: Collection[str]
) -> AgentInput:
    """A class that has left some of the `offered` slots out has picked those that it kept."""
    if not private or not {slot.name for slot in input.slots}.issuperset(offered):
        return input
    kept, seen = [], set()
    for slot in input.slots:
        if slot.name not in private or slot.name in seen:  # a second is the class's own
            kept.append(slot)
        seen.add(slot.name)
    return input.model_copy(update={"slots": kept})
