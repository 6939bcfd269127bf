async def action_count_attempt(turn):
    turn.slots.attempts = turn.slots.attempts + 1


async def action_ask_doctor(turn):
    turn.say("Which doctor would you like to see?")


async def validate_doctor(turn):
    if turn.slots.doctor == "nobody":
        turn.slots.doctor = None
