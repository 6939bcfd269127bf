"""`flowc lsp`, driven over its standard streams. `‸` marks the cursor."""

import shutil
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.uris import to_fs_path

from tests.support.editor import running_editor
from tests.support.projects import write_project
from tests.support.shared import ROOT

pytestmark = pytest.mark.anyio
RENTAL = "data/rental.yml"
DOMAIN = "domain/rental.yml"


@pytest.fixture(scope="module")
async def editor(tmp_path_factory):
    async with running_editor(tmp_path_factory.getbasetemp()) as editor:
        yield editor


class Shop:
    """A copy of the example, deep inside the workspace."""

    def __init__(self, editor, root):
        self.editor, self.root = editor, root

    def changed(self, file, old, new):
        text = (self.root / file).read_text("utf-8")
        assert old in text
        return text.replace(old, new, 1)

    async def edit(self, file, old="", new=""):
        return await self.editor.edit(self.root / file, self.changed(file, old, new))

    async def ask(self, method, file, marked, old=None, **fields):
        """Asks at the cursor, after putting `marked` in place of `old`."""
        text = self.changed(file, old or marked.replace("‸", ""), marked)
        lines = text.partition("‸")[0].split("\n")
        position = types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        self.editor.send(self.root / file, text.replace("‸", ""))
        method = f"textDocument/{method}"
        return await self.editor.ask(method, self.root / file, position=position, **fields)

    async def labels(self, *where):
        items = await self.ask("completion", *where)
        return [item.label for item in sorted(items, key=lambda item: item.sort_text)]

    async def references(self, *where, declaration=False):
        context = types.ReferenceContext(declaration)
        return self.shown(await self.ask("references", *where, context=context))

    def shown(self, locations):
        """Each as its file's name, and its line with «the range» marked."""
        found = []
        for location in locations:
            path = Path(to_fs_path(location.uri))
            text = self.editor.texts.get(path) or path.read_text("utf-8")
            marked = replaced(text, location.range, lambda old: f"«{old}»")
            line = marked.split("\n")[location.range.start.line].strip()
            found.append(f"{path.parent.name}/{path.name} {line}")
        return found


def replaced(text, range, change):
    lines = [line.encode("utf-16-le") for line in text.split("\n")]
    start, end = (
        sum(len(line) + 2 for line in lines[: at.line]) + at.character * 2
        for at in (range.start, range.end)
    )
    whole = text.encode("utf-16-le")
    parts = [p.decode("utf-16-le") for p in (whole[:start], whole[start:end], whole[end:])]
    return parts[0] + change(parts[1]) + parts[2]


def applied(text, *edits):
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        text = replaced(text, edit.range, lambda _, edit=edit: edit.new_text)
    return text


@pytest.fixture
async def shop(editor, tmp_path):
    root = tmp_path / "my bots" / "shop"
    shutil.copytree(ROOT / "examples/bike_shop", root)
    yield Shop(editor, root)
    for path in [*editor.texts]:
        editor.close(path)


async def test_a_mistake_appears_as_it_is_typed_and_goes_when_mended(shop):
    assert await shop.edit(RENTAL) == []
    [found] = await shop.edit(RENTAL, "slots.in_stock", "slots.in_stok")
    assert (found.code, found.severity) == ("unknown-slot", types.DiagnosticSeverity.Error)
    assert found.message == "no slot is named `in_stok`\ndid you mean `in_stock`?"
    location = types.Location((shop.root / RENTAL).as_uri(), found.range)
    assert shop.shown([location]) == ["data/rental.yml - if: slots.«in_stok»"]
    assert await shop.edit(RENTAL) == []


async def test_an_edit_shows_in_closed_files_until_it_is_discarded(shop, editor):
    await shop.edit(DOMAIN, "utter_sold_out:", "utter_none_left:")
    [found] = await editor.diagnostics(shop.root / RENTAL)
    assert found.code == "unknown-response"
    editor.close(shop.root / DOMAIN)
    await editor.diagnostics(shop.root / RENTAL, lambda sent: not sent.diagnostics)


async def test_a_note_is_related_information(shop):
    found = await shop.edit(RENTAL, "- id: reserve", "- id: confirm")
    [note] = next(d for d in found if d.code == "duplicate-step").related_information
    assert shop.shown([note.location]) == ["data/rental.yml - id: «confirm»"]


async def test_files_that_change_on_disk_are_noticed(shop, editor):
    await shop.edit(RENTAL, "action: utter_sold_out", "action: utter_later")
    (shop.root / "domain/new").mkdir()
    (shop.root / "domain/new/more.yml").write_text("responses: {utter_later: [text: Hi]}")
    await editor.diagnostics(shop.root / RENTAL, lambda sent: not sent.diagnostics)
    lock = shop.root / "flowc.lock"
    lock.write_text(shop.changed("flowc.lock", '"reserve_bike"', '"hold_bike"'))
    [found] = await editor.diagnostics(shop.root / RENTAL)
    assert found.code == "unknown-tool"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_a_quick_fix_mends_the_name_after_wide_characters(shop, editor, line_end):
    condition = '''"'🚲é🚲' = slots.reference or slots.in_stock"'''
    good = shop.changed(RENTAL, "slots.in_stock", condition).replace("\n", line_end)
    path, bad = shop.root / RENTAL, good.replace("slots.in_stock", "slots.in_stok")
    found = next(d for d in await editor.edit(path, bad) if d.code == "unknown-slot")
    context = types.CodeActionContext([found])
    method = types.TEXT_DOCUMENT_CODE_ACTION
    [action] = await editor.ask(method, path, range=found.range, context=context)
    assert action.title == "Change to `in_stock`"
    assert applied(bad, *action.edit.changes[path.as_uri()]) == good
    top = types.Range(types.Position(0, 0), types.Position(0, 0))
    assert not await editor.ask(method, path, range=top, context=context)


@pytest.mark.parametrize(
    ("file", "marked", "expected"),
    [
        (RENTAL, "collect: da‸ys", "domain/rental.yml «days»:"),
        (RENTAL, "or slots.days‸ >", "domain/rental.yml «days»:"),
        (RENTAL, "action: ‸utter_sold_out", "domain/rental.yml «utter_sold_out»:"),
        (RENTAL, "then: res‸erve", "data/rental.yml - id: «reserve»"),
        (RENTAL, "mcp_server: sh‸op", "shop/endpoints.yml - name: «shop»"),
        (RENTAL, "call: quote‸_rental", 'shop/flowc.lock "«quote_rental»": {'),
        (RENTAL, "param: da‸ys", 'shop/flowc.lock "«days»": {'),
        (RENTAL, "Content.pri‸ce", 'shop/flowc.lock "«price»": {'),
        (DOMAIN, "€{pri‸ce}", "domain/rental.yml «price»:"),
        ("data/tours.yml", "call: tour_‸guide", "tour_guide/config.yml name: «tour_guide»"),
        ("guarantees.yml", "by: rental‸_confirmed", "domain/rental.yml «rental_confirmed»:"),
        ("guarantees.yml", "before: reserve‸_bike", 'shop/flowc.lock "«reserve_bike»": {'),
        ("config.yml", "model_group: ma‸in", "shop/endpoints.yml - id: «main»"),
    ],
)
async def test_definition(shop, file, marked, expected):
    assert shop.shown(await shop.ask("definition", file, marked)) == [expected]


async def test_definition_of_a_default_and_of_an_action_in_python(shop):
    old = "action: utter_sold_out"
    found = await shop.ask("definition", RENTAL, "link: pattern_human‸_handoff", old)
    assert shop.shown(found) == ["defaults/patterns.yml «pattern_human_handoff»:"]
    files = {"domain/a.yml": "actions: [ring]", "actions/bell.py": "async def ring(turn): ..."}
    write_project(shop.root, files=files)
    assert shop.shown(await shop.ask("definition", RENTAL, "action: ri‸ng", old)) == [
        "actions/bell.py «»async def ring(turn): ...",
        "domain/a.yml actions: [«ring»]",
    ]


async def test_references_are_uses_and_not_namesakes(shop):
    assert await shop.references(DOMAIN, "  da‸ys:", declaration=True) == [
        "data/rental.yml - collect: «days»",
        "data/rental.yml - if: slots.«days» < 1 or slots.days > 14",
        "data/rental.yml - if: slots.days < 1 or slots.«days» > 14",
        "data/rental.yml - { param: days, slot: «days» }",
        "data/rental.yml - { param: days, slot: «days» }",
        "domain/rental.yml «days»:",
        "domain/rental.yml condition: slots.«days» = 1",
        "domain/rental.yml - text: One {bike} bike for {«days»} days comes to €{price}. Shall I reserve it?",
        "shop/guarantees.yml confirmed: { by: rental_confirmed, values: [bike, «days», price] }",
    ]
    assert await shop.references(DOMAIN, "utter_ask_d‸ays:") == [
        "data/rental.yml - collect: «days»"
    ]
    assert await shop.references(RENTAL, "call: reserve‸_bike") == [
        "data/rental.yml call: «reserve_bike»",
        *["shop/guarantees.yml before: «reserve_bike»"] * 2,
    ]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("collect: bi‸ke", "bike: categorical slot\n\nValues: city, mountain, electric"),
        ("utter: utter_d‸", "utter_days_out_of_range: response\n\nWe rent bikes for"),
        ("rent_b‸ike:", "rent_bike: flow\n\nRent or hire"),
        ("call: quote‸_rental", "\n\nTakes: bike (string), days (integer)\n\nGives: "),
        ("param: da‸ys", "days: integer"),
        ("Content.in_‸stock", "in_stock: boolean"),
    ],
)
async def test_hover(shop, marked, expected):
    assert expected in (await shop.ask("hover", RENTAL, marked)).contents.value


async def test_prose_has_no_hover_and_no_completion(shop):
    assert await shop.ask("hover", RENTAL, "How many da‸ys") is None
    assert await shop.labels(RENTAL, "How many ‸days") == []
    assert await shop.labels(RENTAL, "collect: days # ‸", "collect: days") == []


PARAMETER = "{ param: days, slot: days }"
PRICE = "{ slot: price, value: result.structuredContent.price }"
SOLD_OUT = "action: utter_sold_out"


@pytest.mark.parametrize(
    ("marked", "old", "some", "not_one"),
    [
        ("collect: ‸", "collect: days", ["days", "tour"], "utter_ask_days"),
        ("if: slots.‸", "if: slots.in_stock", ["days", "in_stock"], "slots.days"),
        ("if: not ‸", "if: slots.in_stock", ["slots.days"], "days"),
        ("if: \"'🚲🚲' = slots.in‸", "if: slots.in_stock", ["in_stock"], "END"),
        (
            "if: >\n              true and\n              slots.‸",
            "if: slots.in_stock",
            ["days"],
            "END",
        ),
        ('if: slots.bike = "‸', "if: slots.in_stock", ["city", "electric"], "days"),
        ("action: utter_‸", SOLD_OUT, ["utter_sold_out", "action_listen"], "days"),
        ("link: ‸", SOLD_OUT, ["join_tour"], "tour_guide"),
        ("call: ‸", SOLD_OUT, ["join_tour", "tour_guide", "list_tours"], "days"),
        ("set_slots:\n                  - ‸", SOLD_OUT, ["days"], "END"),
        ("set_slots: [{bike: ‸", SOLD_OUT, ["mountain"], "days"),
        ("then: ‸", "then: confirm", ["END", "confirm", "reserve"], "collect_days"),
        ("call: q‸", "call: quote_rental", ["quote_rental", "list_tours"], "join_tour"),
        ("mcp_server: ‸", "mcp_server: shop", ["shop"], "main"),
        ("{ param: ‸", PARAMETER, ["bike", "days"], "price"),
        ("{ param: days, slot: ‸ }", PARAMETER, ["price"], "END"),
        ("{ slot: price, value: ‸", PRICE, ["result.structuredContent.price"], "price"),
        ("{ slot: price, value: result.‸", PRICE, ["structuredContent"], "price"),
        ("value: result.structuredContent.‸", PRICE, ["in_stock", "price"], "item"),
    ],
)
async def test_completion(shop, marked, old, some, not_one):
    labels = await shop.labels(RENTAL, marked, old)
    assert set(some) <= set(labels)
    assert not_one not in labels


async def test_guarantees_are_checked_and_completed(shop):
    file = "guarantees.yml"
    [found] = await shop.edit(file, "arguments.days", "arguments.dyas")
    assert found.message.endswith("did you mean `days`?")
    subjects = await shop.labels(file, "before: ‸", "before: reserve_bike")
    assert {"reserve_bike", "tour_guide", "utter_sold_out"} <= {*subjects}
    assert "price" in await shop.labels(
        file, "values: [bike, ‸] }", "values: [bike, days, price] }"
    )
    assert "in_stock" in await shop.labels(file, "requires: slots.‸", "requires: arguments.days")


async def test_completion_in_responses_and_agents_and_through_lists(shop):
    assert (await shop.labels(DOMAIN, "every {‸", "every {bike}"))[0] == "bike"
    assert "rental_confirmed" in await shop.labels(DOMAIN, "/SetSlots(‸bike=city")
    agent = "sub_agents/tour_guide/config.yml"
    assert "book_tour" in await shop.labels(agent, "[list_tours, ‸", "[list_tours]")
    call = (
        "call: list_tours\n        mcp_server: shop\n        mapping:\n          output:\n"
        "            - value: result.structuredContent.result[0].‸"
    )
    labels = await shop.labels(RENTAL, call, "action: utter_bike_reserved")
    assert labels == ["hilly", "kilometres", "name", "price"]


@pytest.mark.parametrize(
    ("marked", "label", "expected"),
    [
        ("collect: da‸xx", "days", "collect: days"),
        ("call: li‸", "list_tours", "call: list_tours\n        mcp_server: shop"),
        ("call: ‸ # a", "list_tours", "call: list_tours # a\n        mcp_server: shop"),
    ],
)
async def test_what_a_completion_writes(shop, editor, marked, label, expected):
    old = "action: utter_bike_reserved"
    items = await shop.ask("completion", RENTAL, marked, old)
    item = next(item for item in items if item.label == label)
    edits = item.text_edit, *(item.additional_text_edits or ())
    text = applied(editor.texts[shop.root / RENTAL], *edits)
    assert text == shop.changed(RENTAL, old, expected)


async def test_every_feature_works_in_and_beside_half_typed_files(shop, editor):
    await shop.edit(DOMAIN, "slots:\n", "slots:\n  helmet: {type: bool}\n")
    half = 'slots:\n\n\n  "unclosed\n  helmet: {type: bool}\n  and: [so: on\n'
    [found] = await shop.edit(DOMAIN, "slots:\n", half)
    assert found.code == "invalid-syntax"
    assert await shop.edit(RENTAL) == []  # no cascade of unknown names

    old = "      - collect: days"
    typing = "      - id: {\n      - collect: hel‸met\n      - action: 'utter_"
    assert "helmet" in await shop.labels(RENTAL, typing, old)
    assert "bool slot" in (await shop.ask("hover", RENTAL, typing, old)).contents.value
    assert shop.shown(await shop.ask("definition", RENTAL, typing, old)) == [
        "domain/rental.yml «helmet»: {type: bool}"
    ]
    assert await shop.references(RENTAL, typing, old) == ["data/rental.yml - collect: «helmet»"]
    tours = shop.root / "data/tours.yml"
    [found] = await shop.edit(tours, "utter_tour_booked", "utter_tuor_booked")
    [action] = await editor.ask(
        types.TEXT_DOCUMENT_CODE_ACTION,
        tours,
        range=found.range,
        context=types.CodeActionContext([]),
    )
    assert action.title == "Change to `utter_tour_booked`"


async def test_a_file_that_was_saved_half_typed_still_gives_its_names(shop):
    (shop.root / RENTAL).write_text(shop.changed(RENTAL, "name: rent a", "name: [rent a"))
    assert "reserve" in await shop.labels(RENTAL, "then: ‸confirm")


async def test_files_of_no_project_get_nothing(shop, editor, tmp_path):
    broken = "flows:\n  a:\n    steps:\n      - collect: \n ]"
    site = write_project(tmp_path / "site", files={"data/menu.yml": "[", "config.yml": ""})
    strangers = [tmp_path / "lone.yml", shop.root / "compose.yml", shop.root / "ci/a.yml"]
    for path in strangers:
        editor.send(path, broken)
    editor.send(site / "config.yml", "title: [")
    item = types.TextDocumentItem("untitled:Untitled-1", "yaml", 1, broken)
    editor.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    for path in [*strangers, site / "config.yml"]:
        at = types.Position(3, 17)
        assert not await editor.ask(types.TEXT_DOCUMENT_COMPLETION, path, position=at)
        assert path.as_uri() not in editor.published
    assert await shop.edit(RENTAL) == []


async def test_a_new_file_that_is_not_saved_yet_counts(shop, editor):
    flow = "flows:\n  hi:\n    description: greet\n    steps: [link: rent_bik]\n"
    [found] = await editor.edit(shop.root / "data/new/hi.yml", flow)
    assert found.code == "unknown-flow"


async def test_options_name_unusual_places_and_a_client_may_count_bytes(tmp_path):
    files = {"flows/a.yml": "", "words.yml": "responses: {utter_hi: [text: Hi]}"}
    write_project(tmp_path, files=files)
    line = "flows: {a: {description: grüßen, steps: [action: utter_ho]}}"
    options = "--data", "flows", "--domain", "words.yml", "--stdio"
    async with running_editor(tmp_path, *options, encoding="utf-8") as editor:
        [found] = await editor.edit(tmp_path / "flows/a.yml", line)
    assert found.message.endswith("did you mean `utter_hi`?")
    assert found.range.start.character == line.encode().index(b"utter_ho")
