"""Nulls, shapes and constants, followed through slots. Each mistake has a quiet, mended twin."""

import re
import sys

import pytest

from flowc.analysis import analyse
from flowc.check.flows import data_flow
from flowc.emit import emit
from flowc.load import ProjectPaths, load_project
from flowc.lock import Lock, Tool
from flowc.resolve import resolve
from tests.support.depot import DOMAIN, TEXT, analysed, record, ship, track, when
from tests.support.projects import write_project
from tests.support.shared import SHARED, needs_shared
from tests.support.tea_room import codes, flow, marked

ASK, SHOW, OK = "- collect: town\n", "- action: utter_town\n", "- action: utter_ok\n"
RUSH = "- collect: rush\n"
MAYBE = RUSH + when("slots.rush", ASK)
UNSET, FIELD, REFUSED = "slot-may-be-unset", "unknown-field", "refused-value"
BY_WAY = """\
- {collect: way, next: [%s, {else: show}]}
- {id: ask, collect: town}
- {id: show, action: utter_town}
"""
WHOLE = track(data="result.structuredContent")


def put(**values):
    return f"- {{set_slots: [{', '.join(f'{{{k}: {v}}}' for k, v in values.items())}]}}\n"


TWINS = {
    "asked on one branch, and sent": (UNSET, MAYBE + ship("town"), RUSH + ASK + ship("town")),
    "guarded": (UNSET, MAYBE + SHOW, MAYBE + when("slots.town is not null", SHOW)),
    "guarded by a pattern": (
        UNSET,
        MAYBE + when("slots.town != 'x'", SHOW),
        MAYBE + when("slots.town matches 'x'", SHOW),
    ),
    "guarded in the else": (
        UNSET,
        MAYBE + when("not slots.town and slots.rush", OK, SHOW),
        MAYBE + when("not slots.town or slots.rush", OK, SHOW),
    ),
    "the same test twice": (
        UNSET,
        MAYBE + when("slots.home", SHOW),
        MAYBE + when("slots.rush is true", SHOW),
    ),
    "a test whose slot has changed since": (
        UNSET,
        MAYBE + track(rush="insured") + when("slots.rush", SHOW),
        MAYBE + track(flag="insured") + when("slots.rush", SHOW),
    ),
    "a flag": (
        UNSET,
        RUSH + when("slots.rush", ASK + put(flag=True), put(flag=True)) + when("slots.flag", SHOW),
        RUSH + when("slots.rush", ASK + put(flag=True), put(flag=False)) + when("slots.flag", SHOW),
    ),
    "every answer has a branch": (
        UNSET,
        BY_WAY % "{if: slots.way = 'road', then: ask}",
        BY_WAY % "{if: slots.way = 'road', then: ask}, {if: slots.way = 'rail', then: ask}",
    ),
    "a rejection narrows": (
        UNSET,
        MAYBE + SHOW,
        "- {collect: rush, rejections: [{if: not slots.rush, utter: utter_ok}]}\n"
        + when("slots.rush", ASK)
        + SHOW,
    ),
    "nullable": (UNSET, track(town="due") + SHOW, track(town="due or 'soon'") + SHOW),
    "default keeps null": (
        UNSET,
        track(town="due | default('soon')") + SHOW,
        track(town="due | default('soon', true)") + SHOW,
    ),
    "optional": (UNSET, track(town="note") + SHOW, track(town="note | default('')") + SHOW),
    "optional, with a default": (UNSET, track(town="note") + SHOW, track(town="depot") + SHOW),
    "first item": (
        UNSET,
        track(town="stops[0].town") + ship("town"),
        track(town="stops[0].town", boxes="stops[0].hour") + when("slots.boxes >= 0", ship("town")),
    ),
    "first item, of a list that is tested": (
        UNSET,
        track(town="stops[0].town", data="stops") + SHOW,
        track(town="stops[0].town", data="stops") + when("slots.data", SHOW),
    ),
    "first item, of a list that is counted": (
        UNSET,
        track(town="stops[0].town", boxes="weight") + when("slots.boxes > 0", SHOW),
        track(town="stops[0].town", boxes="stops | length") + when("slots.boxes > 0", SHOW),
    ),
    "a discriminator in another slot": (
        UNSET,
        track(town="state.code", kind="state.kind") + when("slots.kind = 'held'", SHOW),
        track(town="state.code", kind="state.kind") + when("slots.kind = 'held'", OK, SHOW),
    ),
    "a handled error": (
        UNSET,
        track(town="receiver.town", flag="result.isError") + SHOW,
        track(town="receiver.town", flag="result.isError") + when("slots.flag", OK, SHOW),
    ),
    "an enum": (
        "impossible-value",
        track(kind="state.kind") + when("slots.kind = 'stuck'", OK),
        track(kind="state.kind") + when("slots.kind = 'held'", OK),
    ),
    "an enum inside": (
        "impossible-value",
        WHOLE + when("{'small' 'tiny'} contains slots.data.size", OK),
        WHOLE + when("{'small' 'huge'} contains slots.data.size", OK),
    ),
    "a constant": (
        "impossible-value",
        put(kind="paid") + when("slots.kind = 'payed'", OK),
        put(kind="paid") + when("slots.kind = 'paid'", OK),
    ),
    "a type inside": (
        "mismatched-types",
        WHOLE + when("slots.data.weight = '5'", OK),
        WHOLE + when("slots.data.weight = 5", OK),
    ),
    "a field in a condition": (
        FIELD,
        WHOLE + when("slots.data.wieght > 5", OK),
        WHOLE + when("slots.data.weight > 5", OK),
    ),
    "a field in a mapping": (
        FIELD,
        WHOLE + track(boxes="weight + slots.data.wieght"),
        WHOLE + track(boxes="weight + slots.data.weight"),
    ),
    "null in a mapping": (
        UNSET,
        RUSH + when("slots.rush", "- collect: boxes") + track(data="weight * slots.boxes"),
        RUSH + when("slots.rush", "- collect: boxes") + track(data="weight * (slots.boxes or 1)"),
    ),
    "null in arithmetic": (
        UNSET,
        track(data="weight * result.structuredContent.stops[0].hour"),
        track(data="weight * (result.structuredContent.stops[0].hour or 1)"),
    ),
    "null made into text": (
        UNSET,
        track(town="due | upper"),
        track(town="due | upper if result.structuredContent.due else ''"),
    ),
    "null joined to text": (UNSET, track(town="due ~ '!'"), track(town="depot ~ '!'")),
    "an enum in a mapping": (
        "impossible-value",
        track(flag="size == 'tiny'"),
        track(flag="size == 'huge'"),
    ),
    "an enum taken for a boolean": (
        "impossible-value",
        track(data="size") + when("slots.data is true", OK),
        track(data="insured") + when("slots.data is true", OK),
    ),
    "a text that is ordered by a number": (
        "mismatched-types",
        WHOLE + when("slots.data.depot > 5", OK),
        WHOLE + when("slots.data.weight > 5", OK),
    ),
    "a number that is searched": (
        "mismatched-types",
        track(data="weight") + when("slots.data contains 'a'", OK),
        track(data="depot") + when("slots.data contains 'a'", OK),
    ),
    "a pattern": (
        REFUSED,
        put(label="pear") + ship(label="label"),
        put(label="P-1") + ship(label="label"),
    ),
    "a range": (REFUSED, put(boxes=0) + ship(boxes="boxes"), put(boxes=1) + ship(boxes="boxes")),
    "a fraction": (
        REFUSED,
        put(boxes=1.5) + ship(boxes="boxes"),
        put(boxes=2.0) + ship(boxes="boxes"),
    ),
    "an object": (
        REFUSED,
        put(data="{town: Hull}") + ship(address="data"),
        put(data="{town: Hull, street: High}") + ship(address="data"),
    ),
    "a result's shape": (
        REFUSED,
        track(data="sender") + ship(address="data"),
        track(data="receiver") + ship(address="data"),
    ),
    "a result's type": (
        REFUSED,
        track(data="weight") + ship("data"),
        track(data="receiver.town") + ship("data"),
    ),
    "a result's enum": (
        REFUSED,
        track(kind="size") + ship(size="kind"),
        track(kind="size") + when("slots.kind != 'huge'", ship(size="kind")),
    ),
    "a result's range": (
        REFUSED,
        track(boxes="boxes") + ship(boxes="boxes"),
        track(boxes="boxes") + when("slots.boxes > 0", ship(boxes="boxes")),
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_in_one_flow(tmp_path, name):
    code, wrong, mended = TWINS[name]
    assert codes(analysed(tmp_path, wrong)) == [code]
    assert codes(analysed(tmp_path, mended)) == []


LOGIN = flow("login", ASK + put(flag=True), persisted_slots=["town", "flag"])


@pytest.mark.parametrize(
    ("flows", "expected"),
    [
        ([flow("a", "- call: b\n" + SHOW), flow("b", MAYBE, guard=False)], [UNSET]),
        ([flow("a", MAYBE + "- call: b"), flow("b", SHOW, guard=False)], [UNSET]),
        ([flow("a", MAYBE + when("slots.town", "- call: b")), flow("b", SHOW, guard=False)], []),
        # One caller's null does not come back to another.
        (
            [
                flow("a", ASK + "- call: c\n" + SHOW),
                flow("b", "- call: c"),
                flow("c", when("slots.town", OK), guard=False),
            ],
            [],
        ),
        ([flow("a", ASK + "- call: b"), flow("b", SHOW)], [UNSET]),
        (
            [flow("a", ASK + "- link: b", persisted_slots=["town"]), flow("b", SHOW, guard=False)],
            [],
        ),
        (
            [
                flow("a", MAYBE + "- link: b", persisted_slots=["town"]),
                flow("b", SHOW, guard=False),
            ],
            [UNSET],
        ),
        ([LOGIN, flow("b", SHOW)], [UNSET]),
        ([LOGIN, flow("b", SHOW, guard="slots.flag"), flow("c", ASK)], [UNSET]),
        # Another flow resets it, or its tool writes null, while this one waits.
        ([LOGIN, flow("b", RUSH + SHOW, guard="slots.town"), flow("c", ASK)], [UNSET]),
        (
            [
                flow("a", track(town="due") + when("slots.town", RUSH + SHOW)),
                flow("b", track(town="due")),
            ],
            [UNSET],
        ),
        (
            [
                flow("a", track(town="due") + when("slots.town", RUSH + ship("town"))),
                flow("b", track(town="due")),
            ],
            [],
        ),
        ([flow("a", ASK + RUSH + SHOW), flow("b", track(town="due"))], []),
        # A flow is not interrupted by its own callers, or by those that only it calls.
        ([flow("a", ASK + "- call: b"), flow("b", RUSH + SHOW, guard=False)], []),
        (
            [
                flow("a", "- call: b\n" + when("slots.town", RUSH + SHOW)),
                flow("b", track(town="due"), guard=False),
            ],
            [],
        ),
        (
            [
                flow("a", "- call: b\n" + ASK),
                flow("b", track(town="depot") + RUSH + SHOW, guard=False),
            ],
            [],
        ),
        # What its own last run left.
        ([flow("a", ship(size="kind") + track(kind="size"))], [REFUSED]),
        ([LOGIN, flow("b", SHOW, guard="slots.town")], []),
        ([LOGIN, flow("b", SHOW, guard="slots.flag")], []),
        ([LOGIN, flow("b", when("not slots.flag", "- call: login") + SHOW)], []),
        (
            [
                flow("a", put(flag=True) + ASK, persisted_slots=["town", "flag"]),
                flow("b", SHOW, guard="slots.flag"),
            ],
            [UNSET],
        ),
        (
            [
                flow("pattern_session_start", put(town="Hull"), persisted_slots=["town"]),
                flow("b", SHOW),
            ],
            [],
        ),
    ],
)
def test_between_flows(tmp_path, flows, expected):
    assert codes(analysed(tmp_path, *flows)) == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ data.wieght }}", [FIELD]),
        ("{{ slots.data.weight }} {{ data.receiver.town | upper }}", []),
        ("{{ data.due }}", [UNSET]),
        ("{{ data.due.day }}", [FIELD]),
        ("{% if data.due %}{{ data.due }}{% endif %} {{ data.due or 1 }}", []),
        ("{{ data.note }}", [UNSET]),
        ("{{ data.note | default(1) }}{% if data.note is defined %}{{ data.note }}{% endif %}", []),
        ("{{ data.stops[0].town }}", [UNSET]),
        ("{% if data.stops %}{{ data.stops[0].town }}{% endif %}", []),
        ("{% if data.stops | length %}{{ data.stops[0].town }}{% endif %}", []),
        ("{% for stop in data.stops %}{{ stop.twon }}{% endfor %}", [FIELD]),
        ("{% for stop in data.stops %}{{ loop.index }} {{ stop.town }}{% endfor %}", []),
        ("{% for key, value in data.receiver.items() %}{{ key }}{{ value }}{% endfor %}", []),
        ("{{ data.state.code }}", [UNSET]),
        (
            "{% if data.state.kind == 'sent' %}{{ data.state.code }}{% else %}{{ data.state.why }}{% endif %}",
            [],
        ),
        ("{% if data.state.kind == 'held' %}{{ data.state.code }}{% endif %}", [UNSET]),
        ("{% if data.size == 'tiny' %}!{% endif %}", ["impossible-value"]),
        ("{% if 'tiny' != data.size %}!{% endif %}", ["impossible-value"]),
        ("{% if data.size in ['tiny', 'small'] %}!{% endif %}", ["impossible-value"]),
        ("{% if data.size in ['huge', 'small'] %}!{% endif %}", []),
        ("{{ data.stops | map(attribute='twon') | join }}", [FIELD]),
        ("{{ data.stops | map(attribute='town') | join }} {{ data.note | length }}", []),
        ("{{ data.due | length }}", [UNSET]),
        ("{{ (data.stops | first).town }}", [UNSET]),
        ("{{ '%s' | format(data.due) }}", [UNSET]),
        ("{{ '{}'.format(data.due) }}", [UNSET]),
        ("{{ data.get('note') }}", [UNSET]),
        ("{{ data.get('note', '') }}", []),
    ],
)
def test_in_a_template(tmp_path, template, expected):
    more = f'  utter_it: [{{text: "{template}", metadata: {{template: jinja}}}}]'
    assert codes(analysed(tmp_path, WHOLE + "- action: utter_it", more=more)) == expected


@pytest.mark.parametrize(
    ("variations", "expected"),
    [
        ("{text: '{town}', condition: slots.town}, {text: Hi}", []),
        ("{text: '{town}', condition: slots.rush}, {text: Hi}", []),
        ("{text: Hi, condition: [{type: slot, name: town, value: null}]}, {text: '{town}'}", []),
        ("{text: Hi, condition: slots.town}, {text: '{town}'}", [UNSET]),
        ("{text: Hi, buttons: [{title: '{town}', payload: go}]}", [UNSET]),
    ],
)
def test_a_variations_condition_narrows(tmp_path, variations, expected):
    more = f"  utter_it: [{variations}]"
    assert codes(analysed(tmp_path, MAYBE + "- action: utter_it", more=more)) == expected


@pytest.mark.parametrize("steps", [MAYBE + "{}" + SHOW, put(boxes=0) + "{}" + ship(boxes="boxes")])
def test_an_action_that_cannot_be_read_may_have_mended_it(tmp_path, steps):
    steps, more = steps.replace("{}", "- action: action_look\n"), "actions: [action_look]"
    assert codes(analysed(tmp_path, steps, more=more)) == []
    files = {"actions.py": "async def action_look(turn): turn.slots.label = 'x'"}
    assert len(codes(analysed(tmp_path, steps, more=more, files=files))) == 1


def test_a_length_from_the_same_call_guards_an_item(tmp_path):
    more = "  utter_it: [{text: '{{ data[0].town }}', metadata: {template: jinja}}]"
    for count, expected in (("weight", [UNSET]), ("stops | length", [])):
        steps = track(data="stops", boxes=count) + when("slots.boxes > 0", "- action: utter_it")
        assert codes(analysed(tmp_path, steps, more=more)) == expected


def redeclared(tmp_path, steps, **slots):
    domain = DOMAIN
    for name, declaration in slots.items():
        domain = re.sub(rf"(?m)^  {name}: .*", f"  {name}: {declaration}", domain)
    return codes(analysed(tmp_path, steps, files={"domain.yml": domain}))


def test_only_the_answers_that_reach_a_call_must_fit_its_enum(tmp_path):
    way, sent = "{type: categorical, values: [small, huge]}", ship(size="way")
    assert redeclared(tmp_path, "- collect: way\n" + sent, way=way) == ["value-outside-enum"]
    guarded = "- collect: way\n" + when("slots.way != 'huge'", sent)
    assert redeclared(tmp_path, guarded, way=way) == []


def test_an_initial_value_has_its_fields_unless_it_is_empty(tmp_path):
    for initial, expected in (("{town: Ely}", [FIELD]), ("{twon: Ely}", []), ("{}", [])):
        data = f"{{type: any, initial_value: {initial}}}"
        assert redeclared(tmp_path, when("slots.data.twon", OK), data=data) == expected


def test_what_a_flow_asks_for_on_one_branch_may_be_unset_whoever_else_sets_it(tmp_path):
    town = "{type: text, mappings: [{type: from_text}]}"
    assert redeclared(tmp_path, MAYBE + SHOW, town=town) == [UNSET]
    assert redeclared(tmp_path, SHOW, town=town) == []
    unread = "actions: [action_session_start]"
    assert codes(analysed(tmp_path, MAYBE + SHOW, more=unread)) == [UNSET]
    assert codes(analysed(tmp_path, SHOW, more=unread)) == []


def test_an_initial_value_that_a_parameter_refuses(tmp_path):
    for initial, expected in (("{town: Ely}", [REFUSED]), ("{town: Ely, street: High}", [])):
        data = f"{{type: any, initial_value: {initial}}}"
        assert redeclared(tmp_path, ship(address="data"), data=data) == expected


@needs_shared
@pytest.mark.parametrize(
    ("case", "expected"),
    {
        "agent-bypasses-confirmation": {"confirmation-bypassed"},
        "confirmation-skipped": {"confirmation-skipped"},
        "constant-breaks-schema": {REFUSED},
        "enum-result": {"impossible-value"},
        "field-typo-via-slot": {FIELD},
        "nullable-result": {UNSET},
        "object-shape": {REFUSED},
        "sdk-action-names": {"unknown-slot", "unknown-response"},
        "silent-endpoints": {"cannot-start", "ignored-setting"},
        "unset-on-one-branch": {UNSET},
    }.items(),
)
def test_a_faulty_project_compiles_with_a_warning(case, expected):
    analysis = analyse(ProjectPaths(SHARED / "cases/strict" / case))
    assert not analysis.failed()
    assert {*codes(analysis)} == expected


def test_the_message_shows_the_path_and_the_guard(tmp_path):
    analysis = analysed(tmp_path, flow("a", MAYBE + "- call: b"), flow("b", SHOW, guard=False))
    (found,) = analysis.diagnostics
    assert [(marked(analysis, note.span), note.message) for note in found.notes] == [
        ("a", "unset when `a` starts"),
        ("slots.rush", "where this is false"),
        ("b", "through this call"),
        ("town", "read here"),
    ]
    assert "`if: slots.town is not null`" in found.help


def work_on_a_chain(folder, length):
    """The number of function calls that it takes to check a chain of calls."""
    steps = (
        "- {{noop: true, next: [{{if: slots.s{0}, then: on}}, {{else: ask}}]}}\n"
        "- {{id: ask, collect: s{0}}}\n- {{id: on, call: f{1}}}\n- action: utter_s{0}"
    )
    numbers = range(length)
    yaml = "flows:\n" + "".join(flow(f"f{n}", steps.format(n, n + 1)) for n in numbers)
    yaml += flow(f"f{length}", "- action: utter_ask_s0")
    yaml += "slots:\n" + "".join(f"  s{n}: {{type: text}}\n" for n in numbers) + "responses:\n"
    yaml += "".join(
        f"  utter_ask_s{n}: [text: q]\n  utter_s{n}: [text: '{{s{n}}}']\n" for n in numbers
    )
    loaded, calls = load_project(ProjectPaths(write_project(folder, yaml))), 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.settrace(count)
    try:
        assert list(data_flow.check(resolve(loaded)[0])) == []
    finally:
        sys.settrace(None)
    return calls


def test_work_is_linear_in_a_chain_of_calls(tmp_path):
    short, long = (work_on_a_chain(tmp_path / str(n), n) for n in (40, 160))
    assert long < 4.5 * short


@pytest.mark.parametrize("guard", ["slots.twon", "slots.town is"])
def test_a_guard_in_error_is_one_mistake(tmp_path, guard):
    assert len(codes(analysed(tmp_path, MAYBE + when(guard, SHOW)))) == 1


@pytest.mark.parametrize("depth", [150, 190, 230, 280, 320])
def test_a_deep_template_is_no_crash(tmp_path, depth):
    test = " or ".join(["town"] * depth)
    more = f"  utter_it: [{{text: '{{% if {test} %}}{{{{ town }}}}{{% endif %}}', metadata: {{template: jinja}}}}]"
    found = codes(analysed(tmp_path, MAYBE + "- action: utter_it", more=more))
    assert found in ([], ["invalid-template"])


def test_a_wide_recursive_schema_is_followed_only_so_far(tmp_path):
    node = {"$ref": "#/$defs/node"}
    members = [record(**{f"f{m}_{n}": node for n in range(30)}) for m in range(20)]
    shared = {"$defs": {"node": {"anyOf": members}}}
    tools = {
        "track": {"inputSchema": record(), "outputSchema": record(tree=node) | shared},
        "ship": {"inputSchema": record(town=TEXT, address=node) | shared},
    }
    lock = Lock({"depot": {name: Tool(name, entry) for name, entry in tools.items()}})
    steps = track(data="tree") + ship(address="data")
    analysis = analysed(tmp_path, steps, files={"flowc.lock": lock.text()})
    assert codes(analysis) == []
    assert len(emit(analysis.project)["tools/depot.py"]) < 100_000
