"""The page while a flow is being written: slow turns, edits, saving, and finding one's way."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from flowc.cli import main
from tests.support.browser import button, expect, needs_chromium, write
from tests.support.hotel import BOOKING, hotel
from tests.support.inspecting import inspecting, replace_in
from tests.support.shared import CORPUS, needs_shared

pytestmark = needs_chromium

ACTIVE = "[aria-current=step]"


@pytest.fixture
def root(tmp_path):
    return hotel(tmp_path)


@pytest.fixture
def page(visit, root):
    with inspecting(root, offline=True) as inspector:
        yield visit(inspector.url)


def say(page, *messages):
    page.get_by_label("Message").focus()
    for message in messages:
        write(page, message)
    expect(page.locator(".turn .user").last).to_have_text(messages[-1])


def saved(root):
    return [path.name for path in (root / "tests").glob("test_*")]


def test_a_double_click_saves_one_test_which_notices_a_second_booking(page, root, capsys):
    say(page, *BOOKING)
    button(page, "Save as test").dblclick()
    expect(page.locator("#notice p")).to_have_text("Saved tests/test_book.yml. It passes.")
    assert saved(root) == ["test_book.yml"]

    flows, last = root / "data/flows.yml", "- action: utter_booked"
    replace_in(flows, last, "- action: utter_bookd")
    expect(page.locator("#problems .error")).to_be_visible()
    button(page, "Save as test").click()
    expect(page.locator("#notice p")).to_contain_text("cannot run while the project has errors")
    assert saved(root) == ["test_book.yml"]

    replace_in(flows, "- action: utter_bookd", f"- action: reserve\n      {last}")
    expect(page.locator("#problems .error")).to_have_count(0)
    with ThreadPoolExecutor() as thread:  # Playwright's event loop has this one
        command = ["test", str(root), "--tests", "tests/test_book.yml"]
        assert thread.submit(main, command).result() == 1
    assert "but got the action `reserve`" in capsys.readouterr().out


def test_messages_sent_during_a_slow_turn_wait_in_view(page, root):
    (root / "hold").touch()
    say(page, *BOOKING)
    later = [f"message {number}" for number in range(8)]  # more than a browser's connections
    for message in later:
        write(page, message)
    expect(page.locator("#waiting .user")).to_have_text(later)
    (root / "hold").unlink()
    expect(page.locator(".turn .user")).to_have_text(BOOKING + later)
    expect(page.locator("#waiting .user")).to_have_count(0)


def test_a_new_conversation_while_a_test_is_being_saved(page, root):
    (root / "hold").touch()
    say(page, *BOOKING)
    page.get_by_label("Follow").uncheck()
    with page.expect_request("**/api/save"):
        button(page, "Save as test").click()
    button(page, "New conversation").click()
    expect(page.locator("#notice p")).to_have_text("Saved tests/test_book.yml. It passes.")
    expect(page.locator(".turn")).to_have_count(0)
    expect(page.get_by_label("Follow")).to_be_checked()


def test_a_step_inserted_at_the_start_is_not_lit(page, root):
    say(page, *BOOKING[:2])
    expect(page.locator(".node.taken .title")).to_have_text(["start", "guest", "nights"])
    first = "- collect: guest"
    replace_in(root / "data/flows.yml", first, f"- action: utter_hello\n      {first}")
    expect(page.locator(".node.say .title").first).to_have_text("utter_hello")
    expect(page.locator(".node.taken .title")).to_have_text(["guest", "nights"])


def test_of_two_conditions_with_one_target_the_one_that_held_is_lit_and_explained(page):
    for nights, condition, tried in (("0", "< 1", 1), ("20", "> 14", 2)):
        say(page, *BOOKING[:2], nights)
        expect(page.locator(".branch.taken")).to_have_text([f"slots.nights {condition}"])
        why = page.locator(".decision").last
        expect(why.locator(".held .condition")).to_have_text(f"slots.nights {condition}")
        expect(why.locator(".values")).to_have_text(f"nights = {nights}")
        expect(why.locator("li")).to_have_count(tried)
    page.locator(".turn .user").nth(2).click()
    expect(page.locator(".branch.taken")).to_have_text(["slots.nights < 1"])


def test_the_problems_open_for_a_warning_that_takes_the_place_of_another(page, root):
    domain, problems = root / "domain.yml", page.locator("#problems")
    replace_in(domain, "guest: {type: text}", "guest: {type: text, zebra: 1}")
    expect(problems).to_be_visible()
    page.locator("#build").click()
    replace_in(domain, "slots:\n", "slots:\n\n")
    expect(problems).to_contain_text("domain.yml:4:")
    expect(problems).to_be_hidden()
    replace_in(domain, "zebra", "walrus")
    expect(problems.locator("mark", has_text="walrus")).to_be_visible()


def test_an_exception_has_its_line_of_python(page):
    say(page, *("nobody" if text == "Ada" else text for text in BOOKING))
    expect(page.locator(".failure")).to_contain_text("KeyError: 'no such guest'")
    expect(page.locator(".failure .where")).to_have_text("hotel_actions.py:8, in reserve")


def test_what_the_offline_matcher_cannot_read_points_to_commands(page):
    say(page, *BOOKING[:2], "actually make it for Bo")
    expect(page.locator(".hint")).to_contain_text(["tick Commands"])
    say(page, "3")
    expect(page.locator("#flows")).to_have_text("pay")
    expect(page.locator(".hint")).to_have_count(1)


def test_flows_are_searched_and_neither_focus_nor_the_open_step_is_lost(page):
    page.locator(".node.flow").click()
    page.reload()
    expect(page.locator("#step-name")).to_have_text("paying")
    button(page, "Open pay").press("Enter")
    expect(page.locator("#chart :focus .title")).to_have_text("card")

    page.locator("#flows").press("Enter")
    page.keyboard.type("a room")
    expect(page.locator("#picker li code").first).to_have_text("book")
    expect(page.locator("#picker li code", has_text="pay")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator("#flows")).to_have_text("book")
    expect(page.locator("#flows")).to_be_focused()


def test_follow_scrolls_to_the_waiting_step_while_another_is_open(page):
    say(page, "/StartFlow(book)")
    page.locator(ACTIVE).click()
    say(page, "/SetSlots(guest=Ada, nights=2, card=1234)")
    expect(page.locator(f"{ACTIVE} .title")).to_have_text("sure")
    expect(page.locator("#step-name")).to_have_text("collect_guest")
    expect(page.locator(ACTIVE)).to_be_in_viewport(ratio=1)


@needs_shared
def test_a_wide_chart_opens_with_text_that_can_be_read(visit):
    with inspecting(CORPUS / "calm-demo", offline=True) as inspector:
        page = visit(inspector.url)
        page.locator("#flows").click()
        write(page, "transfer_money")
        condition = page.locator(".branch", has_text="sufficient_").first
        size = "it => parseFloat(getComputedStyle(it).fontSize) * it.currentCSSZoom"
        assert condition.evaluate(size) >= 10
