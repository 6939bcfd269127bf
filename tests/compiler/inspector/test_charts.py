from itertools import combinations

import pytest

from flowc.graph.chart import chart_of
from flowc.inspector.layout import laid_out
from tests.support.inspecting import inspecting
from tests.support.projects import resolved, write_project
from tests.support.shared import CORPUS, needs_shared


def overlap(a, b):
    return all(
        abs(a["centre"][axis] - b["centre"][axis]) < (a[size] + b[size]) / 2
        for axis, size in enumerate(("width", "height"))
    )


@needs_shared
def test_no_boxes_overlap_in_a_real_project():
    project = resolved(CORPUS / "calm-demo")
    for flow in project.flows.values():
        nodes = laid_out(chart_of(project, flow))["nodes"]
        assert [node["step"] for node in nodes if node["step"]] == list(flow.steps)
        assert not any(overlap(a, b) for a, b in combinations(nodes, 2))


def test_a_step_with_an_awkward_id_has_its_yaml_and_python(inspector, kiosk):
    inspector.edit(kiosk / "data/flows.yml", "- collect", "- id: a-b\n        collect")
    step = inspector.flow("leave_note")["nodes"][1]
    assert step["yaml"]["lines"] == ["      - id: a-b", "        collect: note"]
    assert f"async def {step['step']}(" in "".join(step["python"]["lines"])
    inspector.say("leave a note")
    assert inspector.state()["stack"][0]["step"] == step["step"] == "a_b"
    assert inspector.flow("pattern_completed")["nodes"][1]["yaml"]["lines"]


def test_branches_to_one_step_have_a_line_each(tmp_path):
    project = resolved(
        write_project(
            tmp_path,
            """
            slots: {n: {type: float}}
            responses: {utter_ask_n: [{text: a}]}
            flows:
              f:
                description: d
                steps:
                  - id: ask
                    collect: n
                    ask_before_filling: true
                    next:
                      - {if: slots.n < 1, then: ask}
                      - {if: slots.n > 9, then: ask}
                      - else: END
            """,
        )
    )
    arrows = laid_out(chart_of(project, project.flows["f"]))["arrows"]
    assert [(*a["ends"], a["label"] and a["label"]["lines"]) for a in arrows] == [
        ("start", "s0", None),
        ("s0", "s0", ["slots.n < 1"]),
        ("s0", "s0", ["slots.n > 9"]),
        ("s0", "s0_end", ["else"]),
    ]


@pytest.mark.parametrize(("steps", "drawn"), [(500, True), (501, False)])
def test_the_limit_on_steps(tmp_path, steps, drawn):
    flows = "flows:\n  f:\n    description: d\n    steps:\n"
    yaml = f"responses: {{utter_a: [{{text: a}}]}}\n{flows}"
    write_project(tmp_path, yaml + "      - action: utter_a\n" * steps)
    with inspecting(tmp_path) as inspector:
        assert ("nodes" in inspector.flow("f")) == drawn
