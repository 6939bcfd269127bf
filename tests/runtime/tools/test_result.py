import json

import pytest

from flowc_runtime.errors import CallError
from flowc_runtime.tools.arguments import as_int, as_number, as_text
from flowc_runtime.tools.result import ToolResult
from tests.support.mcp_mock import structured, text

ORDER = {"id": "A1", "items": [{"n": 2}, {"n": 3}], "note": None, "7": "seven"}
SC = "result.structuredContent"


class Turn:
    def __init__(self):
        self.slots = {"rate": 10}


def evaluate(source, raw=None):
    return ToolResult(raw or structured(**ORDER)).evaluate(source, Turn())


@pytest.mark.parametrize("raw", [structured(**ORDER), text(json.dumps(ORDER))])
def test_paths_read_structured_content_or_json_text(raw, caplog):
    result = ToolResult(raw)
    assert result.get("items", -1, "n") == 3
    assert result.get(7) == "seven"
    assert result.get("note") is None
    assert result.at("structuredContent", "id") == "A1"
    assert result.pick(lambda data: data["items"][0]["n"]) == 2
    assert evaluate(f"{SC}.id | lower", raw) == "a1"
    assert not caplog.records


@pytest.mark.parametrize(
    "read",
    [
        lambda r: r.get("missing", "x"),
        lambda r: r.get("items", 2),
        lambda r: r.get("id", 0),
        lambda r: r.get("note", "x"),
        lambda r: r.at("content", 0, "text"),
        lambda r: r.pick(lambda data: data["missing"]),
        lambda r: r.pick(lambda data: data["note"]["x"]),
        lambda r: r.evaluate(f"{SC}.missing.x", Turn()),
        lambda r: r.evaluate(f"{SC}.missing + 1", Turn()),
        lambda r: r.evaluate(f"{SC}.keys", Turn()),
    ],
)
def test_an_absent_field_is_null_and_logged(read, caplog):
    assert read(ToolResult(structured(**ORDER))) is None
    [record] = caplog.records
    assert "so the slot is null" in record.getMessage()


@pytest.mark.parametrize("answer", ["booked", "[1]", ""])
def test_without_structured_content_a_path_fails_and_jinja_falls_back(answer):
    with pytest.raises(CallError, match="not a JSON object"):
        ToolResult(text(answer)).get("id")
    assert evaluate(f"{SC}.id | default(result.content)", text(answer)) == answer


def test_content_is_the_text_and_can_still_be_indexed():
    image = {"type": "image", "data": "", "mimeType": "image/png"}
    raw = {"content": [*text("a")["content"], image, *text("b")["content"]]}
    assert ToolResult(raw).at("content") == "a\nb"
    assert ToolResult(raw).at("content", 2, "text") == "b"
    assert ToolResult(structured(n=1)).text == '{"n": 1}'
    assert type(evaluate("{{ result.content }}", raw)) is str
    assert evaluate("result.content[0].text ~ (result.content | last).text", raw) == "ab"
    assert evaluate("result.content | upper", raw) == "A\nB"
    assert evaluate("result.content[:1]", raw) == "a"


@pytest.mark.parametrize(
    ("source", "value"),
    [
        (f"{SC}.items | map(attribute='n')", [2, 3]),
        (f"{{{{ {SC}.items | sum(attribute='n') * slots.rate }}}}", 50),
        (f"{SC}.values | default('none')", "none"),
        (f"{SC}.get('missing', 4)", 4),
        (f"{SC}.keys() | first", "id"),
        (f"{{'a': {{'b': ({SC}.id, 1)}}}}", {"a": {"b": ["A1", 1]}}),
        (f"{{{{ {SC}.id }}}} of {{{{ slots.rate }}}}", "A1 of 10"),
        ("result.isError", False),
    ],
)
def test_jinja(source, value):
    assert evaluate(source) == value


def test_a_result_is_never_a_template():
    assert evaluate("result.content | trim", text("{{ 1 + 1 }}")) == "{{ 1 + 1 }}"


@pytest.mark.parametrize("source", [f"{SC}.items.pop()", f"{SC}.id / 2", f"{SC}.id.upper"])
def test_a_mapping_that_cannot_be_evaluated_fails_the_call(source):
    with pytest.raises(CallError, match="the mapping"):
        evaluate(source)


def test_the_sandbox_hides_pythons_own_attributes():
    assert evaluate("result.content.__class__") is None
    assert evaluate("slots._slots") is None


@pytest.mark.parametrize(
    ("convert", "value", "expected"),
    [
        (as_int, 4.0, 4),
        (as_int, " 9007199254740993", 9007199254740993),
        (as_int, None, None),
        (as_number, "4.5", 4.5),
        (as_text, 4.0, "4"),
        (as_text, 4.05, "4.05"),
        (as_text, False, "false"),
    ],
)
def test_arguments_take_the_parameters_type(convert, value, expected):
    assert repr(convert(value)) == repr(expected)


@pytest.mark.parametrize(
    ("convert", "value"),
    [(as_int, 4.5), (as_int, True), (as_number, "nan"), (as_number, "x"), (as_text, [])],
)
def test_an_argument_that_does_not_fit_fails_the_call(convert, value):
    with pytest.raises(CallError, match="the tool takes"):
        convert(value)
