async def action_boil_watter(turn):
    turn.say_text("The kettle is on.")
