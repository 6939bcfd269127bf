import pytest

from flowc import ir
from flowc_runtime.spec import config
from tests.support.tea_room import DOMAIN, analysed, codes, flow, marked

SAY = flow("tea", "- action: utter_yes")
GENERATOR = "pipeline: [{name: CompactLLMCommandGenerator, llm: {model_group: big}}]"


@pytest.mark.parametrize(
    "written",
    [
        "slots.milk and slots.cupss > 1",
        "'slots.name = ''Ada'' or slots.cupss'",
        r'"slots.name = \"\u00e9\" or slots.cupss"',
        ">\n        slots.milk and\n        slots.cupss",
    ],
)
def test_an_unknown_slot_is_marked_inside_its_condition(tmp_path, written):
    text = f"- collect: cups\n  next:\n    - if: {written}\n      then: END\n    - else: END"
    asks = flow("ask", "- collect: milk\n- collect: name", persisted_slots=["milk", "name"])
    analysis = analysed(tmp_path, flow("tea", text), asks)
    [found] = analysis.diagnostics
    assert marked(analysis, found.span) == marked(analysis, found.fix.span) == "cupss"
    assert found.fix.replacement == "cups"


@pytest.mark.parametrize(
    ("flows", "code"),
    [
        ([flow("a", "- collect: naem\n- action: utter_name")], "unknown-slot"),
        ([flow("a", "- collect: naem", persisted_slots=["name"])], "unknown-slot"),
        ([flow("a", "- {collect: cups, utter: utter_nope}")], "unknown-response"),
        ([flow("a", "- {noop: true, next: lsat}\n- {id: last, collect: cups}")], "unknown-step"),
        (
            [flow("a", "- link: iner"), flow("inner", "- collect: cups", guard=False)],
            "unknown-flow",
        ),
        ([flow("a", "- action: action_nope\n- action: utter_name")], "unknown-action"),
        ([flow("a", "- {collect: name, action: utter_no}\n- action: utter_name")], "invalid-step"),
        (
            [flow("a", "- link: b\n  next: [{action: utter_no}]"), flow("b", "- collect: cups")],
            "misplaced-link",
        ),
    ],
)
def test_one_mistake_gets_one_diagnostic(tmp_path, flows, code):
    assert codes(analysed(tmp_path, *flows)) == [code]


def test_names_in_an_unreadable_file_are_not_reported_again(tmp_path):
    files = {"domain.yml": DOMAIN + "  oops: [\n"}
    analysis = analysed(tmp_path, flow("a", "- collect: cups"), files=files)
    assert codes(analysis) == ["invalid-syntax"]


def test_a_project_overrides_defaults_by_name(tmp_path):
    project = analysed(
        tmp_path,
        flow("pattern_chitchat", "- action: utter_ask_rephrase\n- action: action_restart"),
        domain="""
        slots:
          max_clarification_options: {type: float, initial_value: 5}
        responses:
          utter_ask_rephrase: [{text: "Pardon?"}]
        actions: [utter_ask_rephrase, action_restart]
        """,
    ).project
    assert [f.id.text for f in project.own_flows()] == ["pattern_chitchat"]
    assert project.flows["pattern_search"].is_default
    assert not project.responses["utter_ask_rephrase"].is_default
    slot = project.slots["max_clarification_options"]
    assert (slot.initial, slot.builtin, slot.is_default) == (5, True, False)
    assert [*project.actions] == ["action_restart"]
    kinds = [type(step) for _, step in project.own_steps()]
    assert kinds == [ir.Say, ir.RunAction]


def test_references_lead_to_definitions(tmp_path):
    text = "- {id: ask, collect: cups, next: [{if: slots.cups, then: END}, {else: ask}]}"
    analysis = analysed(tmp_path, flow("tea", text))
    project = analysis.project
    own = [r for r in project.references if r.span.file == "data/flows.yml"]
    assert sorted(r.symbol[:2] for r in own) == [("slot", "cups")] * 2 + [("step", "ask")]
    for symbol, span in own:
        assert marked(analysis, span) == symbol.name
        assert marked(analysis, project.definitions[symbol]) == symbol.name


@pytest.mark.parametrize(
    ("mappings", "model", "from_messages"),
    [
        ("[]", True, 0),
        ("[{type: controlled}]", False, 0),
        ("[{type: from_llm, conditions: [{active_flow: tea}]}]", ("tea",), 0),
        ("[{type: from_llm}, {type: from_entity, entity: e}]", True, 1),
        ("[{type: from_text, conditions: [{active_loop: a_form}]}]", False, 0),
        ("[{type: from_text, conditions: [{active_loop: null}]}]", False, 1),
    ],
)
def test_who_may_fill_a_slot(tmp_path, mappings, model, from_messages):
    domain = DOMAIN.replace("{type: text}", f"{{type: text, mappings: {mappings}}}")
    slot = analysed(tmp_path, SAY, domain=domain).project.slots["name"]
    assert (slot.model, len(slot.mappings)) == (model, from_messages)


def test_an_unknown_model_group_only_warns_without_endpoints(tmp_path):
    files = {"config.yml": GENERATOR}
    analysis = analysed(tmp_path, SAY, files=files)
    assert codes(analysis) == ["unknown-model-group"] and not analysis.failed()
    assert analysis.project.endpoints.command_generator.model == config.ModelGroup("big")
    files["endpoints.yml"] = "model_groups: []"
    assert analysed(tmp_path, SAY, files=files).failed()


def test_endpoints_become_the_runtimes_records(tmp_path):
    files = {
        "endpoints.yml": """
            mcp_servers:
              - name: till
                url: ${TILL}/mcp
                api_key: ${KEY}
                header_name: X-Key
                meta_map: {static: {v: 2}, from_slots: [{slot: name, param: who}]}
            """,
        "pyproject.toml": "[tool.flowc.servers.till]\ntool-timeout = 5",
    }
    auth = config.ApiKey("${KEY}", "X-Key")
    assert analysed(tmp_path, SAY, files=files).project.endpoints.mcp_servers == (
        config.McpServer("till", "${TILL}/mcp", auth, {"v": 2}, {"who": "name"}, 5),
    )
