"""Tool calls against the schemas that a real SDK server gives for its tools."""

import asyncio
import json
from typing import Any, Literal

import pytest
from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations
from pydantic import BaseModel

from flowc.analysis import analyse
from flowc.diagnostics import Code
from flowc.diagnostics.codes import tools as tool_codes
from flowc.load import ProjectPaths
from flowc.lock import Lock, Tool

hotel = MCPServer("hotel", log_level="ERROR")


class Room(BaseModel):
    number: int
    view: Literal["sea", "yard"]
    adjoining: "Room | None" = None


class Booking(BaseModel):
    ref: str
    rooms: list[Room]
    extras: dict[str, Any]


@hotel.tool()
def book(
    nights: int,
    guest: str | None = None,
    size: Literal["small", "large"] = "small",
    pets: bool = False,
) -> Booking: ...


@hotel.tool(annotations=ToolAnnotations(read_only_hint=True))
def find() -> Booking | None: ...


@hotel.tool()
def loose() -> dict[str, Any]: ...


@hotel.tool()
def chat(): ...


TOOLS = {
    tool.name: Tool(tool.name, tool.model_dump(by_alias=True, exclude_none=True))
    for tool in asyncio.run(hotel.list_tools())
}
FILES = {
    "flowc.lock": Lock({"hotel": TOOLS}).text(),
    "endpoints.yml": "mcp_servers:\n- {name: hotel, url: '${HOTEL_URL}', type: http}\n",
    "domain.yml": """
slots:
  text: {type: text}
  count: {type: float}
  flag: {type: bool}
  rows: {type: list}
  blob: {type: any}
  size: {type: categorical, values: [small, large]}
  grade: {type: categorical, values: [small, Large]}
  digit: {type: categorical, values: ["1", "2"]}
  view: {type: categorical, values: [sea, yard]}
responses:
  utter_ask_text: [{text: "Which?"}]
  utter_ask_flag: [{text: "Sure?"}]
""",
}
OURS = {c.name for c in vars(tool_codes).values() if isinstance(c, Code)}
OURS |= {"unknown-slot", "invalid-mapping"}
SC = "result.structuredContent"


@pytest.fixture
def check(tmp_path):
    """Gives "severity code: marked text" for each finding, and keeps them in `.found`."""

    def check(steps, files=None, **other_flows):
        flows = {
            name: {"description": "a flow", "steps": steps}
            for name, steps in {"main": steps, **other_flows}.items()
        }
        overlay = {**FILES, "data/f.yml": json.dumps({"flows": flows}), **(files or {})}
        overlay = {name: text for name, text in overlay.items() if text is not None}
        analysis = analyse(ProjectPaths(tmp_path), overlay)
        check.found = [d for d in analysis.diagnostics if d.code.name in OURS]
        assert not [
            d for d in analysis.diagnostics if d.severity == "error" and d not in check.found
        ]

        def marked(span):
            line = overlay[span.file].splitlines()[span.line - 1]
            return line[span.column - 1 : span.end_column - 1]

        return [f"{d.severity} {d.code.name}: {marked(d.span)}" for d in check.found]

    return check


def call(tool="book", inputs=None, **outputs):
    inputs = [("nights", "count")] * (tool == "book") if inputs is None else inputs
    mapping = {
        "input": [{"param": param, "slot": slot} for param, slot in inputs],
        "output": [{"slot": slot, "value": value} for slot, value in outputs.items()],
    }
    return {"call": tool, "mcp_server": "hotel", "mapping": mapping}


def test_without_a_lock_each_used_server_gets_one_warning(check):
    endpoints = FILES["endpoints.yml"] + "- {name: idle, url: '${IDLE}', type: http}\n"
    steps = [call("anything", text=f"{SC}.a"), call("more")]
    found = check(steps, {"flowc.lock": None, "endpoints.yml": endpoints})
    assert found == ["warning unchecked-tools: hotel"]


def test_an_unknown_tool_is_one_mistake(check):
    steps = [{"collect": "text"}, call("bok", text=f"{SC}.x"), {"collect": "flag"}]
    assert check(steps) == ["error unknown-tool: bok"]
    assert check.found[0].help.startswith("did you mean `book`?")


@pytest.mark.parametrize(("tool", "may_be_new"), [("looose", False), ("choose", True)])
def test_a_tool_that_is_no_sure_slip_may_be_new(check, tool, may_be_new):
    check([call(tool)])
    assert check.found[0].help.startswith("did you mean `loose`?")
    assert ("run `flowc lock`" in check.found[0].help) == may_be_new


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("nights=count guest=text size=size pets=flag", None),
        ("nights=digit guest=size size=text pets=blob", None),
        ("nigths=count", "error unknown-parameter: nigths"),
        ("days=count", "error unknown-parameter: days"),
        ("guest=text", "error missing-parameter: book"),
        ("nights=count nights=blob", "error duplicate-parameter: nights"),
        ("nights=flag", "error parameter-type: flag"),
        ("nights=size", "error parameter-type: size"),
        ("nights=count guest=rows", "error parameter-type: rows"),
        ("nights=text", "warning parameter-type: text"),
        ("nights=count guest=count", "warning parameter-type: count"),
        ("nights=count size=grade", "warning value-outside-enum: grade"),
        ("nights=count size=view", "error value-outside-enum: view"),
    ],
)
def test_inputs(check, inputs, expected):
    pairs = [pair.split("=") for pair in inputs.split()]
    assert check([call(inputs=pairs)]) == ([expected] if expected else [])


@pytest.mark.parametrize("vetted", [False, True])
def test_any_answer_may_be_outside_an_enum(check, vetted):
    rejections = [{"if": "slots.text = 'tiny'", "utter": "utter_ask_text"}] * vetted
    booking = call(inputs=[("nights", "count"), ("size", "text")])
    found = check([{"collect": "text", "rejections": rejections}, booking])
    assert found == ([] if vetted else ["warning value-outside-enum: text"])


def test_a_tool_called_without_its_server_is_known_by_the_lock(tmp_path):
    flows = "flows:\n  main: {description: a flow, steps: [call: book]}"
    [error] = analyse(ProjectPaths(tmp_path), {**FILES, "data/f.yml": flows}).diagnostics
    assert error.help == "that is a tool: add `mcp_server: hotel`"


@pytest.mark.parametrize(
    ("tool", "slot", "value"),
    [
        ("book", "text", f"{SC}.ref"),
        ("book", "count", f"{SC}.rooms[0].adjoining.adjoining['number']"),
        ("book", "view", f"{SC}.rooms[-1].view"),
        ("book", "blob", f"{SC}.extras"),
        ("find", "rows", f"{SC}.result.rooms"),
        ("loose", "blob", SC),
        ("chat", "flag", "true"),
        ("book", "count", f"{SC}.ref | float / 2 + slots.count"),
        ("chat", "text", "result.content"),
        ("chat", "text", "result.content[0].text"),
        ("chat", "text", "result.content.strip()[0] ~ result.content[0].text"),
        ("book", "text", f"{SC}.ref.upper() ~ {SC}.ref[0] ~ slots.count"),
        ("book", "count", f"{{{{ {SC}.rooms | sum(attribute='number') }}}}"),
        ("book", "count", f"({SC}.rooms | selectattr('view') | first).number"),
        ("book", "count", f"{SC}.rooms[slots.count | int].number"),
        ("book", "flag", f"'spa' in {SC}.extras.keys()"),
        ("book", "rows", "range(3) | list"),
        ("book", "text", f"{{% for r in {SC}.rooms %}}{{{{ r.view }}}}{{% endfor %}}"),
        ("book", "text", f"{{% for k in {SC}.extras %}}{{{{ k }}}}{{% endfor %}}"),
    ],
)
def test_sound_outputs(check, tool, slot, value):
    assert check([call(tool, **{slot: value})]) == []


@pytest.mark.parametrize(
    ("tool", "value", "expected", "help"),
    [
        ("book", f"{SC}.reff", "error unknown-result-field: reff", "`ref`?"),
        ("book", f"{SC}.rooms[0].adjoining.vew", "error unknown-result-field: vew", "`view`?"),
        ("book", f"{SC}.rooms.view", "error unknown-result-field: view", "rooms[0].view"),
        ("book", f"{SC}.ref[0]", "error unknown-result-field: 0", ""),
        ("find", f"{SC}.ref", "error unknown-result-field: ref", f"{SC}.result.ref"),
        ("book", f"{SC}.result.ref", "error unknown-result-field: result", "`extras`, `ref`"),
        ("chat", "result.structured_content.a", "error unknown-result-field: structured_content", "`structuredContent`?"),
        ("chat", "result.content[0].txt", "error unknown-result-field: txt", "`text`?"),
        ("chat", f"{SC}.a", "warning no-output-schema: structuredContent", "result-schemas.hotel"),
        ("loose", f"{SC}.a.b", "warning unchecked-path: a", "result-schemas.hotel"),
        ("book", f"{SC}.extras.spa", "warning unchecked-path: spa", ""),
        ("book", "reslt.content", "error invalid-mapping: reslt", "`result`?"),
        ("book", "reslt.content | trim", "error invalid-mapping: reslt", "`result`?"),
        ("book", "slots.cont + 1", "error unknown-slot: cont", "`count`?"),
        ("book", f"{{{{ {SC}.reff | upper }}}}", "error unknown-result-field: reff", "`ref`?"),
        ("book", f"{SC}.reff.a ~ {SC}.reff.b", "error unknown-result-field: reff", ""),
        ("book", f"{SC}.reff | default('')", "warning unknown-result-field: reff", ""),
        ("book", f"{SC}.get('reff')", "error unknown-result-field: reff", "`ref`?"),
        ("book", f"{SC}.rooms | map(attribute='vew')", "error unknown-result-field: vew", "`view`?"),
        ("book", f"({SC}.rooms | last).vew", "error unknown-result-field: vew", ""),
        ("book", f"{{% for r in {SC}.rooms %}}{{{{ r.vew }}}}{{% endfor %}}", "error unknown-result-field: vew", ""),
        ("loose", f"{SC}.a | int", "warning unchecked-path: a", ""),
        ("book", "result.ref", "error unknown-result-field: ref", f"`{SC}.ref`?"),
        ("book", "count + 1", "error invalid-mapping: count", "`slots.count`?"),
        ("book", f"{SC}.ref | uper", "error invalid-mapping: uper", "`upper`?"),
        ("book", f"{SC}.ref.uper()", "error invalid-mapping: uper", "`upper`?"),
        ("book", f"{SC}.ref + 1", "error invalid-mapping: ref", "join texts with `~`"),
        ("book", f"{SC}.ref / 2", "error invalid-mapping: ref", "`float`"),
        ("book", f"{SC}.ref | round", "error invalid-mapping: ref", "`float`"),
        ("book", f"{SC}.ref / 2 if slots.flag else 0", "warning invalid-mapping: ref", "`float`"),
        ("book", f"{{% set b = {SC} %}}{{{{ b.reff }}}}", "error unknown-result-field: reff", "`ref`?"),
    ],
)  # fmt: skip
def test_wrong_paths(check, tool, value, expected, help):
    assert check([call(tool, blob=value)]) == [expected]
    assert help in (check.found[0].help or "")


@pytest.mark.parametrize(
    ("slot", "value"),
    [
        ("count", f"{SC}.ref"),
        ("text", f"{SC}.rooms"),
        ("flag", "result.content"),
        ("size", f"{SC}.rooms[0].view"),
        ("digit", f"{SC}.rooms[0].number"),
        ("text", f"{SC}.rooms | length"),
        ("count", f"1 if slots.flag else {SC}.ref"),
    ],
)
def test_result_types(check, slot, value):
    assert check([call(**{slot: value})]) == [f"warning result-type: {value}"]


@pytest.mark.parametrize("lock", [FILES["flowc.lock"], None], ids=["locked", "unlocked"])
def test_a_supplied_schema_vouches_for_a_path(check, lock):
    settings = "[tool.flowc.result-schemas.hotel]\nchat = {properties = {said = {}}}\n"
    found = check(
        [call("chat", text=f"{SC}.said", blob=f"{SC}.siad")],
        {"pyproject.toml": settings, "flowc.lock": lock},
    )
    assert [f for f in found if "unchecked-tools" not in f] == ["error unknown-result-field: siad"]


def test_settings_must_name_real_tools(check):
    settings = """
[tool.flowc]
repeatable-tools = ["book", "hotel.find", "lose", "motel.book"]
result-schemas.hotel.chats = {type = "object"}
"""
    check([call()], {"pyproject.toml": settings})
    assert [(d.code.name, d.help) for d in check.found] == [
        ("unknown-tool-in-settings", f"did you mean `{name}`?")
        for name in ["loose", "hotel.book", "hotel.chat"]
    ]


ASK, CONFIRM = {"collect": "text"}, {"collect": "flag"}
CHILD = {"call": "child"}
EITHER = [{"if": "slots.flag", "then": [{**call(), "next": "END"}]}, {"else": "later"}]


@pytest.mark.parametrize(
    ("main", "child", "warned"),
    [
        ([ASK, call(), CONFIRM], [ASK], True),
        ([ASK, call(), {"action": "action_listen"}], [ASK], True),
        ([{**ASK, "id": "top"}, {**call(), "next": "top"}], [ASK], True),
        ([CHILD, call(), CONFIRM], [ASK], True),
        ([ASK, CHILD, CONFIRM], [call()], True),
        ([ASK, call(), CHILD], [CONFIRM], True),
        ([CHILD, CONFIRM], [ASK, call()], True),
        ([ASK, CHILD, CHILD], [call(), CONFIRM], True),
        ([ASK, CONFIRM, call()], [ASK], False),
        ([call(), ASK, CONFIRM], [ASK], False),
        ([ASK, call("find"), CONFIRM], [ASK], False),
        ([ASK, call(), {"link": "child"}], [CONFIRM], False),
        ([CHILD], [ASK, call()], False),
        ([{**ASK, "next": EITHER}, {**CONFIRM, "id": "later"}], [ASK], False),
    ],
)
def test_corrections(check, main, child, warned):
    assert check(main, child=child) == ["warning correction-past-call: book"] * warned


def test_a_question_in_one_caller_and_a_wait_in_another_do_not_meet(check):
    assert check([ASK, CHILD], other=[CHILD, CONFIRM], child=[call()]) == []


def test_a_listed_tool_may_be_rewound_past(check):
    settings = '[tool.flowc]\nrepeatable-tools = ["hotel.book"]\n'
    assert check([ASK, call(), CONFIRM], {"pyproject.toml": settings}) == []
