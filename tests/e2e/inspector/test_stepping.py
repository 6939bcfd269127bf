"""Stepping through a test, a journal and a counterexample, in the page."""

from tests.support.browser import MARKUP, button, expect, needs_chromium, write
from tests.support.hotel import BOOKING, CARD, GUARANTEES, hotel, served
from tests.support.inspecting import inspecting, replace_in

pytestmark = needs_chromium

ACTIVE = "[aria-current=step] .title"


def test_a_test_is_found_and_stepped_through_by_keyboard(visit, tmp_path):
    root = hotel(tmp_path)
    (root / "tests/bad.yml").write_text(f"test_cases: [{{test_case: x, steps: '{MARKUP}'}}]")
    with inspecting(root) as inspector:
        page = visit(inspector.url)

        def open_test(words):
            button(page, "Open…").click()
            expect(page.get_by_label("Search the tests")).to_be_focused()
            write(page, words)

        open_test("long")
        expect(page.locator("#opened")).to_contain_text("a long staypasses")
        expect(page.locator("#position")).to_have_text("Turn 1 of 3")
        expect(page.locator(ACTIVE)).to_have_text("guest")
        expect(button(page, "Next turn")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator(ACTIVE)).to_have_text("nights")
        expect(page.locator("#slots .changed")).to_have_text(['guest"Ada"'])
        page.keyboard.press("]")
        expect(page.locator(".branch.taken")).to_have_text(["slots.nights > 14"])
        page.keyboard.press("ArrowLeft")
        expect(page.locator(".branch.taken")).to_have_count(0)
        page.reload()
        expect(page.locator(".turn.shown .user")).to_have_text("Ada")

        open_test("wrong")
        button(page, "fails at turn 3").click()
        expect(page.locator(".turn.shown .unmet")).to_contain_text("tests/stays.yml:14")
        open_test("bad.yml")
        expect(page.locator("#notice")).to_contain_text("tests/bad.yml:1")
        expect(page.locator("#notice")).to_contain_text(MARKUP)
        button(page, "Back to the chat").click()
        expect(page.get_by_label("Message")).to_be_focused()
        expect(page.locator(".turn")).to_have_count(0)


def test_a_journal_is_stepped_through_also_once_the_project_has_changed(visit, tmp_path):
    root = hotel(tmp_path)
    store = served(root, [MARKUP if text == "Ada" else text for text in BOOKING], MARKUP)
    with inspecting(root, store=store) as inspector:
        page = visit(inspector.url)

        def open_journal(id):
            button(page, "Open…").click()
            page.get_by_label("Conversation id").fill(id)
            page.keyboard.press("Enter")

        open_journal("bob")
        expect(page.locator("#notice")).to_contain_text("the store has no conversation 'bob'")
        open_journal(MARKUP)
        expect(page.locator("#opened strong")).to_have_text(MARKUP)
        expect(button(page, "Next turn")).to_be_focused()
        page.locator(".turn .user").nth(2).click()
        expect(page.locator("#flows")).to_have_text("pay")
        expect(page.locator("#stack code")).to_have_text(["pay", "book"])
        expect(page.locator("#slots")).to_contain_text(MARKUP)
        expect(page.locator(".turn.shown .values")).to_have_text(["nights = 3"])
        expect(button(page, "Sure")).to_be_disabled()
        expect(page.locator("body")).not_to_contain_text(CARD)
        expect(page.locator("main img, main b")).to_have_count(0)

        button(page, "collect_nights → paying").click()
        expect(page.locator("#listings")).to_contain_text("slots.nights > 14")

        replace_in(root / "data/flows.yml", "> 14", "> 2")
        expect(button(page, "differs at turn 3")).to_be_visible()
        expect(page.locator("#stack")).to_have_text("Not known for this turn.")
        expect(page.locator(".bubble.bot").last).to_have_text("Booked.")


def test_a_broken_guarantee_is_stepped_through_and_then_mended(visit, tmp_path):
    root = hotel(tmp_path, guarantees=GUARANTEES)
    with inspecting(root) as inspector:
        page = visit(inspector.url)
        button(page, "Guarantees: 1 broken, 1 proved").click(timeout=120_000)
        expect(page.locator(".guarantee .verdict")).to_have_text(["broken", "proved"])
        expect(page.locator(".guarantee").first).to_contain_text("action: reserve")
        button(page, "Step through").click()
        expect(page.locator("#chat-title")).to_have_text("Counterexample")
        expect(button(page, "Next turn")).to_be_focused()
        page.locator("#opened button").click()
        expect(page.locator(".turn.shown .unmet")).to_contain_text("one_week_at_most is broken")
        expect(page.locator(".node.cancelled .title")).to_have_text("reserve")
        expect(page.locator(".node.cancelled")).to_be_in_viewport(ratio=1)

        replace_in(root / "data/flows.yml", "> 14", "> 7")
        expect(page.locator("#verdicts")).to_have_text("Guarantees: checking…")
        expect(page.locator("#opened .verdict")).to_have_text("passes")
        expect(page.locator("#verdicts")).to_have_text("Guarantees: 2 proved", timeout=120_000)
        replace_in(root / "data/flows.yml", "> 7", "> 8")
        expect(button(page, "Step through")).to_be_visible(timeout=120_000)
