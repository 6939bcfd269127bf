"""The inspector's page, in headless Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor

from flowc.cli import main
from tests.support.browser import MARKUP, expect, needs_chromium, tab_to, write
from tests.support.example import services
from tests.support.inspecting import example_copy, inspecting, replace_in
from tests.support.mcp_mock import MockMcp, text, tool
from tests.support.projects import write_project
from tests.support.servers import Server

pytestmark = needs_chromium


def test_a_conversation_with_tool_calls_by_keyboard_alone(visit, tmp_path, monkeypatch):
    with services() as url:
        root = example_copy(tmp_path, monkeypatch, url)
        with inspecting(root) as inspector:
            page = visit(inspector.url)
            keys, active = page.keyboard, page.locator("[aria-current=step] .title")
            expect(page.locator("#offline")).to_contain_text("OPENAI_API_KEY is not set")

            write(page, "I would like to rent a bike")
            expect(active).to_have_text("bike")
            tab_to(page, page.get_by_role("button", name="Electric", exact=True))
            keys.press("Enter")
            expect(active).to_have_text("days")
            write(page, "3")
            expect(active).to_have_text("rental_confirmed")

            expect(page.locator(".node.taken .title")).to_have_text(
                ["start", "bike", "days", "quote_rental", "rental_confirmed"]
            )
            expect(page.locator(".branch.taken")).to_have_text(["slots.in_stock"])
            expect(page.locator("#stack li")).to_have_text(["rent_bikewaiting at confirm"])
            expect(page.locator(".slot.changed")).to_have_text(["days3", "in_stocktrue", "price84"])
            turn = page.locator(".turn").last
            expect(turn.locator(".command")).to_contain_text("SetSlot('days'")
            tab_to(page, turn.locator("summary.tool"))
            keys.press("Enter")
            expect(turn.locator(".part").last).to_be_visible()
            expect(turn.locator(".part")).to_contain_text(['"days": 3', '"price": 84'])

            tab_to(page, page.locator("[aria-current=step]"))
            for key in ("ArrowUp", "ArrowUp", "Enter"):
                keys.press(key)
            expect(page.locator(".listing")).to_contain_text(
                ["- call: quote_rental", "await shop.quote_rental("]
            )
            keys.press("Escape")
            expect(page.locator("#source")).to_be_hidden()

            keys.press("/")
            write(page, "yes")
            expect(page.locator("#turns")).to_contain_text("The reference is B")
            expect(page.locator(".node.end.taken")).to_have_count(1)
            tab_to(page, page.get_by_role("button", name="Save as test"))
            keys.press("Enter")
            expect(page.locator("#notice p")).to_have_text(
                "Saved tests/test_rent_bike.yml. It passes."
            )
    with ThreadPoolExecutor() as thread:  # Playwright's event loop has this one
        assert thread.submit(main, ["test", str(root)]).result() == 0


def test_markup_stays_text_and_edits_show_at_once(visit, tmp_path):
    with Server(MockMcp(text(MARKUP), [tool("echo")])) as server:
        root = write_project(
            tmp_path,
            f"""
            mcp_servers: [{{name: mirror, type: http, url: "{server.url}"}}]
            slots: {{note: {{type: text}}, answer: {{type: text}}}}
            responses:
              utter_ask_note: [{{text: a, buttons: [{{title: "{MARKUP}", payload: b}}]}}]
              utter_answer: [{{text: "{{answer}}"}}]
            flows:
              reflect:
                description: "{MARKUP}"
                steps:
                  - id: "{MARKUP}"
                    collect: note
                  - call: echo
                    mcp_server: mirror
                    mapping:
                      input: [{{param: note, slot: note}}]
                      output: [{{slot: answer, value: result.content}}]
                  - action: utter_answer
            """,
        )
        with inspecting(root) as inspector:
            page = visit(inspector.url)
            page.get_by_role("button", name="Start", exact=True).click()
            expect(page.locator(".choices button")).to_have_text(MARKUP)
            page.get_by_label("Commands").check()
            write(page, "jump")
            expect(page.locator("#notice")).to_contain_text("“jump” is not a command")
            expect(page.get_by_label("Message")).to_have_value("jump")
            page.get_by_label("Message").fill(f"set slot note {MARKUP}")
            page.keyboard.press("Enter")
            expect(page.locator(".bubble.bot").nth(1)).to_have_text(MARKUP)
            page.locator(".node.collect").click()
            for part in ("#description", "#slots", "#listings", ".part >> nth=1"):
                expect(page.locator(part)).to_contain_text(MARKUP)
            expect(page.locator("main img, main b")).to_have_count(0)

            flows = root / "data/flows.yml"
            replace_in(flows, "action: utter_answer", "action: utter_answr")
            expect(page.locator("#problems .error mark")).to_be_visible()
            expect(page.locator("#problems .error")).to_contain_text("did you mean utter_answer?")
            replace_in(flows, "action: utter_answr", "action: utter_ask_note")
            expect(page.locator(".node.say .title")).to_have_text("utter_ask_note")
            expect(page.locator("#problems .error")).to_have_count(0)
        expect(page.locator("#build")).to_have_text(re.compile("^Disconnected"))
