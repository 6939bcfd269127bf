"""The dialogue that every player plays, and the replies that it must give."""

# What the user's message sets (None asks for a transfer), its value, and the reply.
SCRIPT = [
    (None, None, ["Who is it for?"]),
    ("recipient", "Ada", ["How much?"]),
    ("amount", -5.5, ["The amount must be above zero.", "How much?"]),
    ("amount", 2500.5, ["That is a large amount.", "Send 2500.5 to Ada?"]),
    ("confirmed", True, ["Sent.", "Anything else?"]),
]


async def play(send, conversation, turns=SCRIPT):
    for slot, value, expected in turns:
        reply = await send(conversation, slot, value)
        if reply != expected:
            raise AssertionError(f"expected {expected}, and the reply was {reply}")
