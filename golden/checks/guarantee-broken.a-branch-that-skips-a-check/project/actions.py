async def action_screen_payee(turn):
    pass
