async def action_boil_water(turn):
    turn.say_text("The kettle is on.")
