async def browse(bot, conversation="ada"):
    """Runs the action `find_book`."""
    return await bot.send(conversation, "/StartFlow(browse)")


def failure(reply):
    """The cause of a turn's one failure, which the user was told about."""
    assert reply.messages[0].response == "utter_internal_error_rasa"
    (cause,) = [event["message"] for event in reply.events if event["event"] == "error"]
    return cause
