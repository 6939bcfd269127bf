import html
import json
import re
from xml.etree import ElementTree

import pygraphviz
import pytest

from flowc.cli import main
from flowc.graph.chart import wrapped
from tests.support.example import EXAMPLE
from tests.support.projects import write_project

LIBRARY = """
    slots:
      days: {type: float}
    responses:
      utter_ask_days: [{text: How long?}]
      utter_no: [{text: Too long.}]
      utter_bye: [{text: Bye.}]
    flows:
      renew:
        description: renew a loan
        steps:
          - call: identify
          - id: ask
            collect: days
            next:
              - if: slots.days > 30
                then:
                  - action: utter_no
                  - set_slots: [days: null]
                    next: ask
              - else:
                  - link: farewell
      identify:
        description: identify the reader
        if: false
        steps:
          - action: utter_ask_days
      farewell:
        description: say goodbye
        steps:
          - action: utter_bye
"""
HOSTILE = [
    '"]; x -> y [label="',
    "\\N \\l &amp; &#65; \\",
    "<img src=x onerror=alert(1)>",
    "%%{init: {}}%% #35; `**a**`",
    "end --> |x| $$a$$ fa:fa-car",
    "_größe_ 日本語",
    "direction LR",
]


@pytest.fixture
def graph(capsys):
    def run(root, *options):
        assert main(["graph", str(root), *options]) == 0
        return capsys.readouterr().out

    return run


def arrows(dot):
    """As Graphviz reads them: (from, label, to), each node by its whole text."""
    read = pygraphviz.AGraph(string=dot)

    def text(thing):
        return (thing.attr["label"] or "").replace("\\n", " ")

    return {(text(edge[0]), text(edge), text(edge[1])) for edge in read.edges()}


def hostile_project(root, text):
    steps = [
        {
            "id": text,
            "set_slots": [{"note": "x"}],
            "next": [{"if": f"slots.note = '{text}'", "then": "END"}, {"else": "END"}],
        }
    ]
    flows = {"end": {"description": "d", "steps": [{"collect": "note"}, *steps]}}
    domain = "slots: {note: {type: text}}\nresponses: {utter_ask_note: [{text: a}]}"
    return write_project(root, domain, {"data/f.yml": json.dumps({"flows": flows})})


def test_steps_branches_calls_and_links(graph, tmp_path):
    assert arrows(graph(write_project(tmp_path, LIBRARY), "--format", "dot")) == {
        ("start", "", "call identify"),
        ("call identify", "", "collect · ask days"),
        ("collect · ask days", "slots.days > 30", "say utter_no"),
        ("say utter_no", "", "set days = null"),
        ("set days = null", "", "collect · ask days"),
        ("collect · ask days", "else", "link farewell"),
        ("call identify", "call", "start by call or link only"),
        ("start by call or link only", "", "say utter_ask_days"),
        ("say utter_ask_days", "", "end"),
        ("link farewell", "link", "start"),
        ("start", "", "say utter_bye"),
        ("say utter_bye", "", "end"),
    }


def test_one_flow_as_mermaid(graph, tmp_path):
    assert graph(write_project(tmp_path, LIBRARY), "--flow", "farewell").split("\n") == [
        "flowchart TD",
        '  subgraph f0 ["farewell"]',
        "    direction TB",
        '    f0_start(["start"])',
        '    f0_s0("say<br>utter_bye")',
        '    f0_s0_end(["end"])',
        "    f0_start --> f0_s0",
        "    f0_s0 --> f0_s0_end",
        "  end",
        "",
    ]


def test_several_assignments_stand_alike(graph, tmp_path):
    project = LIBRARY.replace("[days: null]", "[days: 1, days: null]")
    drawn = arrows(graph(write_project(tmp_path, project), "--format", "dot"))
    assert ("say utter_no", "", "set 2 slots days = 1 days = null") in drawn


def test_tools_and_agents(graph):
    drawn = arrows(graph(EXAMPLE, "--format", "dot"))
    guide = "ReAct agent tour_guide uses list_tours on shop until slots.tour is not null"
    assert (guide, "", "tool on shop book_tour") in drawn
    assert ("start", "", "A2A agent workshop") in drawn


def test_default_patterns_are_drawn_only_when_named(graph):
    assert "pattern_correction" not in graph(EXAMPLE)
    assert '["pattern_correction"]' in graph(EXAMPLE, "--flow", "pattern_correction")


@pytest.mark.parametrize("text", HOSTILE)
def test_graphviz_shows_hostile_text_as_it_is(graph, tmp_path, text):
    dot = graph(hostile_project(tmp_path, text), "--format", "dot")
    read = pygraphviz.AGraph(string=dot)
    svg = ElementTree.fromstring(read.draw(format="svg", prog="dot"))
    shown = " ".join(each.text for each in svg.findall(".//{*}text"))
    assert f"set · {text}" in shown
    assert f"slots.note = '{text}'" in shown
    assert len(read.nodes()) == 4


@pytest.mark.parametrize("text", HOSTILE)
def test_mermaid_gets_hostile_text_as_entities(graph, tmp_path, text):
    labels = re.findall(r'"([^"]*)"', graph(hostile_project(tmp_path, text)))
    written = " ".join(labels).replace("<br>", " ")
    assert not re.search(r"[<>&`%$*{}\[\]|\\:#;]|\b_|direction ", re.sub(r"#\d+;", "x", written))
    shown = html.unescape(written.replace("#", "&#"))
    assert "$$" not in shown
    shown = shown.replace("\u2060", "")
    assert f"set · {text}" in shown
    assert f"slots.note = '{text}'" in shown


def test_wrapping():
    assert wrapped("not  slots.a_b\nor c", 14) == ["not slots.a_b", "or c"]
    assert wrapped("utter_a_very_long_name", 14) == ["utter_a_very_", "long_name"]
    assert wrapped("a\x1b[0m") == ["a\ufffd[0m"]
    assert wrapped("x" * 20_000) == ["x" * 300 + "…"]


def test_an_unknown_flow_is_wrong_usage(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["graph", str(EXAMPLE), "--flow", "rent_bik"])
    assert "did you mean `rent_bike`?" in capsys.readouterr().err


def test_a_project_with_errors_is_not_drawn(tmp_path, capsys):
    write_project(tmp_path, LIBRARY.replace("link: farewell", "link: farewel"))
    assert main(["graph", str(tmp_path)]) == 1
    output = capsys.readouterr()
    assert not output.out and "farewel" in output.err
