"""A hotel to inspect: twin branches, a called flow, a private slot, and an action that can wait."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from flowc.build import Build
from tests.support.projects import resolved, write_project

HOTEL = """
    session_config: {session_expiration_time: 60, carry_over_slots_to_new_session: false}
    slots:
      guest: {type: text}
      nights: {type: float}
      card: {type: text}
      sure: {type: bool}
    responses:
      utter_ask_guest: [{text: Who is it for?}]
      utter_ask_nights: [{text: How many nights?}]
      utter_ask_card: [{text: Which card?}]
      utter_ask_sure:
        - text: "{nights} nights for {guest}?"
          buttons: [{title: Sure, payload: /SetSlots(sure=true)}]
      utter_call_us: [{text: Please call us.}]
      utter_booked: [{text: Booked.}]
      utter_hello: [{text: Hello.}]
    actions: [reserve]
    action_endpoint: {actions_module: hotel_actions}
    flows:
      book:
        description: book a room
        run_pattern_completed: false
        steps:
          - collect: guest
          - collect: nights
            next:
              - {if: slots.nights < 1, then: refuse}
              - {if: slots.nights > 14, then: refuse}
              - else: paying
          - {id: refuse, action: utter_call_us, next: END}
          - {id: paying, call: pay}
          - collect: sure
            ask_before_filling: true
            next: [{if: slots.sure, then: booking}, else: END]
          - {id: booking, action: reserve}
          - action: utter_booked
      pay:
        description: take the means of payment
        if: false
        steps:
          - collect: card
            next: [{if: slots.card = "none", then: [{action: utter_hello, next: END}]}, else: END]
"""
ACTIONS = """
    import asyncio
    from pathlib import Path

    async def reserve(turn):
        while Path(__file__).with_name("hold").exists():
            await asyncio.sleep(0.02)
        if turn.slots.guest == "nobody":
            raise KeyError("no such guest")
"""
GUARANTEES = """
    guarantees:
      two_weeks_at_most: {before: reserve, requires: slots.nights <= 14}
      one_week_at_most: {before: reserve, requires: slots.nights <= 7}
"""
TESTS = """
    stub_custom_actions: {reserve: {}}
    test_cases:
      - test_case: a long stay
        steps:
          - {user: a room, commands: [StartFlow(book)]}
          - {user: Ada, commands: [set slot guest Ada]}
          - {user: a month, commands: [set slot nights 30]}
          - utter: utter_call_us
      - test_case: a wrong hope
        steps:
          - {user: a room, commands: [StartFlow(book)]}
          - meanwhile: session_expires
          - {user: for Ada, commands: [StartFlow(book), set slot guest Ada]}
          - utter: utter_booked
          - user: /SetSlots(nights=2)
"""
CARD = "5105105105105100"
BOOKING = ["/StartFlow(book)", "Ada", "3", CARD, "yes"]


def hotel(root, **files):
    usual = {
        "hotel_actions.py": ACTIONS,
        "pyproject.toml": '[tool.flowc]\nprivate-slots = ["card"]',
        "tests/stays.yml": TESTS,
    }
    return write_project(root, HOTEL, usual | {f"{k}.yml": text for k, text in files.items()})


def served(root, script=BOOKING, id="ada"):
    """The URL of a store with this conversation. A number is a pause, and a dict sets slots."""
    url = f"sqlite:///{root}/served.db"

    async def talk(assistant):
        async with assistant.open(store=url, journal=True, offline=True) as bot:
            services = bot.host.services
            for each in script:
                if isinstance(each, int):
                    services.clock = lambda then=services.clock, pause=each: then() + pause
                else:
                    await (bot.set_slots if isinstance(each, dict) else bot.send)(id, each)

    # In a thread, as Playwright's event loop may have this one.
    with Build(resolved(root)) as build, ThreadPoolExecutor() as thread:
        thread.submit(asyncio.run, talk(build.assistant)).result()
    return url
