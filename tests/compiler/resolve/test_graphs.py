import random

from flowc.ir.graph import components, reachable
from tests.support.tea_room import analysed, codes, flow

NESTED = """
- collect: cups
  next:
    - if: slots.cups > 6
      then:
        - action: utter_no
        - collect: milk
          next:
            - if: slots.milk
              then: last
    - else:
        - set_slots: [{name: null}]
          next: END
- id: last
  action: utter_yes
"""
TWICE = """
- collect: milk
  next:
    - if: slots.milk
      then: [{collect: cups, next: END}]
    - else: [{collect: cups, next: END}]
"""


def steps(tmp_path, text):
    return analysed(tmp_path, flow("tea", text)).project.flows["tea"].steps


def namesakes(tmp_path, text):
    return [s.namesake for s in steps(tmp_path, text).values() if "cups" in s.name]


def test_nested_steps_become_one_graph_in_file_order(tmp_path):
    found = steps(tmp_path, NESTED)
    edges = [(n, [(e.target, e.implicit) for e in s.edges]) for n, s in found.items()]
    assert edges == [
        ("collect_cups", [("utter_no", False), ("clear_name", False)]),
        ("utter_no", [("collect_milk", True)]),
        ("collect_milk", [("last", False), ("last", True)]),
        ("clear_name", [(None, False)]),
        ("last", [(None, True)]),
    ]
    [branch] = found["collect_milk"].within
    assert branch.owner == "collect_cups"
    assert branch.condition.source.text == "slots.cups > 6"


def test_a_made_up_name_never_takes_an_id(tmp_path):
    text = """
    - action: utter_no
    - action: utter_no
    - {id: utter_no, action: utter_yes}
    - {id: utter_no_2, action: utter_yes}
    """
    assert [*steps(tmp_path, text)] == ["utter_no_3", "utter_no_4", "utter_no", "utter_no_2"]


def test_namesakes_keep_their_marks_through_unrelated_edits(tmp_path):
    first, second = marks = namesakes(tmp_path, TWICE)
    assert first != second
    assert namesakes(tmp_path, f"- action: utter_yes # hello\n{TWICE}") == marks
    assert namesakes(tmp_path, f"- collect: cups{TWICE}")[1:] == marks
    assert namesakes(tmp_path, TWICE.replace("if: ", "if: not "))[0] != first


def test_identical_namesakes_are_marked_afresh_when_one_is_added(tmp_path):
    two, three = (namesakes(tmp_path, "- collect: cups\n" * n) for n in (2, 3))
    assert len({*two, *three}) == 5
    assert namesakes(tmp_path, "- collect: cups") == [None]


def test_collects_and_resets_go_through_calls_but_not_links(tmp_path):
    flows = analysed(
        tmp_path,
        flow("outer", "- call: inner\n- collect: cups\n- link: other", persisted_slots=["milk"]),
        flow("inner", "- collect: milk\n- set_slots: [{blend: assam}]"),
        flow("other", "- {collect: name, reset_after_flow_ends: false}"),
    ).project.flows
    assert [(flows[n].collects, flows[n].resets) for n in ("outer", "inner", "other")] == [
        (("milk", "cups"), ("blend", "cups")),
        (("milk",), ("milk", "blend")),
        (("name",), ()),
    ]


def test_a_ring_of_a_thousand_calls(tmp_path):
    ring = [flow(f"f{n}", f"- call: f{n + 1}") for n in range(999)]
    analysis = analysed(tmp_path, *ring, flow("f999", "- collect: cups\n- call: f0"))
    assert codes(analysis) == ["recursive-call"]
    assert {f.collects for f in analysis.project.own_flows()} == {("cups",)}


def test_a_flow_of_two_thousand_steps(tmp_path):
    text = "- {id: top, action: action_listen}\n" + "- action: utter_no\n" * 2000
    analysis = analysed(tmp_path, flow("tea", text + "  next: top"))
    assert codes(analysis) == []
    assert len(analysis.project.flows["tea"].steps) == 2001


def test_components_agree_with_mutual_reachability():
    rng = random.Random(1)
    for _ in range(300):
        graph = {n: rng.sample(range(9), rng.randint(0, 2)) for n in range(9)}
        reach = {n: reachable([n], graph.get) for n in graph}
        done = set()
        for component in components(graph, graph.get):
            start = component[0]
            assert set(component) == {n for n in reach[start] if start in reach[n]}
            assert done.isdisjoint(component)
            done.update(component)
            assert reach[start] <= done
        assert done == graph.keys()
