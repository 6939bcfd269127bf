"""Finding a project's files, and carrying on past its mistakes."""

import copy
import random
from pathlib import Path

import pytest
import yaml

from flowc.analysis import analyse
from flowc.diagnostics.text import render_text
from flowc.emit import emit
from flowc.load import ProjectPaths, load_project
from tests.support.projects import write_project
from tests.support.shared import CORPUS, needs_shared
from tests.support.tea_room import marked

FLOW = "flows:\n  {}:\n    description: d\n    steps: [action: utter_hi]\n"
HELLO = "responses:\n  utter_hi: [text: Hi]\n"
WHOLE = {
    "data/flows.yml": """
        flows:
          pay:
            description: pay someone
            if: slots.amount != 3
            nlu_trigger: [intent: {name: pay}]
            translation: {de: {name: Zahlen}}
            steps:
              - collect: amount
                rejections: [{if: slots.amount < 0, utter: utter_no}]
                next:
                  - if: slots.amount > 5
                    then: [{action: utter_no, next: END}]
                  - else: send
              - id: send
                call: send
                mcp_server: bank
                mapping:
                  input: [{param: amount, slot: amount}]
                  output: [{slot: size, value: result.content}]
              - set_slots: [amount: 1]
              - call: helper
                exit_if: [slots.size is not null]
        """,
    "domain.yml": """
        intents: [pay]
        slots:
          amount: {type: float, mappings: [type: from_llm]}
          size: {type: categorical, values: [s, m]}
        responses:
          utter_ask_amount:
            - text: How much?
              buttons: [{title: One, payload: /SetSlots(amount=1)}]
          utter_no:
            - {text: No., condition: [{type: slot, name: size, value: s}]}
            - {text: Never., metadata: {rephrase: false}}
        """,
    "endpoints.yml": """
        mcp_servers:
          - {name: bank, url: "http://bank.invalid/mcp", type: http, token: "${T}"}
        model_groups:
          - {id: main, models: [{provider: openai, model: m, timeout: 5}]}
        """,
    "config.yml": """
        language: en
        additional_languages: [de]
        pipeline: [{name: CompactLLMCommandGenerator, llm: {model_group: main}}]
        """,
    "sub_agents/helper/config.yml": """
        agent: {name: helper, description: helps}
        configuration: {llm: {model_group: main}}
        connections: {mcp_servers: [name: bank]}
        """,
}


def load(root, files, **paths):
    return load_project(ProjectPaths(write_project(root, files=files), **paths))


def errors(root, overlay):
    found = analyse(ProjectPaths(root), overlay).diagnostics
    return [d for d in found if d.severity == "error"]


@needs_shared
def test_public_projects_load_without_error():
    for root in sorted(CORPUS.iterdir()):
        project = load_project(ProjectPaths(root))
        assert project.own.flows
        assert [d for d in project.diagnostics if d.severity == "error"] == []


def test_files_are_found_in_any_case_and_depth(tmp_path):
    (tmp_path / "Data").mkdir()
    (tmp_path / "Data/loop").symlink_to(tmp_path / "Data")
    project = load(
        tmp_path,
        {
            "Data/a/b/One.YAML": FLOW.format("one"),
            "Data/empty.yml": "# nothing\n",
            "Data/notes.md": "flows: [",
            "Data/.hidden/old.yml": FLOW.format("old"),
            "Data/fixtures.yml": "customers: [ada]\n",
            "Domain.yaml": HELLO,
            "config/config.yml": "language: de\n",
        },
    )
    assert project.diagnostics == []
    assert [*project.own.flows, *project.own.responses] == ["one", "utter_hi"]
    assert project.config.language == "de"
    assert not project.has_endpoints


def test_given_paths_replace_the_usual_ones(tmp_path):
    files = {"data/a.yml": FLOW.format("a"), "bot/all.yml": FLOW.format("b") + HELLO}
    project = load(tmp_path, files, data=(Path("bot"),), domain=tmp_path / "bot")
    assert project.diagnostics == []
    assert [*project.own.flows, *project.own.responses] == ["b", "utter_hi"]


def test_an_overlay_replaces_and_adds_files(tmp_path):
    write_project(tmp_path, files={"data/a.yml": FLOW.format("saved")})
    overlay = {"data/a.yml": FLOW.format("edited"), "data/new/b.yml": FLOW.format("new")}
    assert [*load_project(ProjectPaths(tmp_path), overlay).own.flows] == ["edited", "new"]


def test_settings_have_places(tmp_path):
    settings = """
        [project]
        name = "send"  # ignore = "send"

        [tool.flowc]
        tool-timeout = 2.5
        repeatable-tools = ["look", 'send']
        servers.bank.tool-timeout = 9
        payload-slot = []

        [tool.flowc.agents."my agent"]
        max-iterations = 0
        deny = [
            "send",
        ]
        """
    project = load(tmp_path, {"data/a.yml": "", "pyproject.toml": settings})
    assert project.settings.tool_timeout == 2.5
    assert project.settings.servers["bank"].tool_timeout == 9
    assert project.settings.repeatable_tools[1].span[1:] == (6, 30, 6, 34)
    assert project.settings.agents["my agent"].deny[0].span[1:3] == (13, 6)
    assert [(d.span.line, d.help) for d in project.diagnostics] == [
        (8, "did you mean `payload-slots`?"),
        (11, None),
    ]


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("domain.yml", "type: float", "type: flaot"),
        ("domain.yml", "type: float", "tpye: float"),
        ("domain.yml", "values: [s, m]", "values: s"),
        ("domain.yml", "size: {type: categorical, values: [s, m]}", "size: text"),
        ("domain.yml", "How much?", "How: much?"),
        ("domain.yml", "- text: How much?\n      ", "  text: How much?\n      "),
        ("data/flows.yml", "collect: amount", "colect: amount"),
        ("data/flows.yml", "collect: amount", "collect:"),
        ("data/flows.yml", "call: send", "frobnicate: send"),
        ("data/flows.yml", "mcp_server: bank", "mcp_server: [bank]"),
        ("data/flows.yml", "then: [", "thne: ["),
        ("data/flows.yml", "- else: send", "- esle: send"),
        ("data/flows.yml", "steps:", "step:"),
        ("endpoints.yml", "name: bank", "nmae: bank"),
        ("endpoints.yml", "url: ", "ulr: "),
        ("endpoints.yml", "- {name", "{name"),
        ("endpoints.yml", "type: http", "type: stdio"),
        ("sub_agents/helper/config.yml", "agent: {", "agent: [{"),
        ("sub_agents/helper/config.yml", "helps}", "helps, protocol: a3a}"),
    ],
)
def test_one_mistake_gives_one_error(tmp_path, file, right, wrong):
    text = (write_project(tmp_path, files=WHOLE) / file).read_text()
    assert right in text
    [error] = errors(tmp_path, {file: text.replace(right, wrong)})
    assert error.span.file == file


@pytest.mark.parametrize(
    ("file", "right", "wrong", "severity"),
    [
        ("domain.yml", "slots:", "slot:", "error"),
        ("domain.yml", "responses:", "respones:", "error"),
        ("domain.yml", "values:", "value:", "warning"),
        ("domain.yml", "payload:", "paylod:", "warning"),
        ("domain.yml", "type: float", "kind: float", "error"),
        ("data/flows.yml", "mcp_server:", "mcp_sever:", "error"),
        ("data/flows.yml", "id: send", "idd: send", "error"),
        ("data/flows.yml", "call: send", "frobnicate: send", "error"),
        ("data/flows.yml", "description:", "purpose:", "error"),
        ("endpoints.yml", "mcp_servers:", "mcp_server:", "error"),
        ("endpoints.yml", "model_groups:", "model-groups:", "error"),
        ("endpoints.yml", "provider:", "provder:", "warning"),
        ("config.yml", "model_group:", "model_grup:", "warning"),
        ("sub_agents/helper/config.yml", "connections:", "connection:", "warning"),
    ],
)
def test_a_wrong_key_is_reported_once_and_in_its_place(tmp_path, file, right, wrong, severity):
    text = (write_project(tmp_path, files=WHOLE) / file).read_text()
    before = {d.message for d in analyse(ProjectPaths(tmp_path)).diagnostics}
    after = analyse(ProjectPaths(tmp_path), {file: text.replace(right, wrong)})
    [found] = [d for d in after.diagnostics if d.message not in before]
    assert (found.span.file, found.severity) == (file, severity)
    assert marked(after, found.span) == wrong.partition(":")[0]


def test_a_misspelt_key_hides_no_other_mistake(tmp_path):
    write_project(tmp_path, files=WHOLE)
    domain, flows = ((tmp_path / name).read_text() for name in ("domain.yml", "data/flows.yml"))
    overlay = {
        "domain.yml": domain.replace("slots:", "slot:").replace("responses:", "respones:"),
        "data/flows.yml": flows.replace("[amount: 1]", "[colour: 1]"),
    }
    found = [(d.code.name, d.fix and d.fix.replacement) for d in errors(tmp_path, overlay)]
    assert found == [("unknown-slot", None), ("unknown-key", "slots"), ("unknown-key", "responses")]


@pytest.mark.parametrize("heading", ["", "  responses:\n"])
def test_responses_among_the_slots_are_one_mistake(tmp_path, heading):
    text = (write_project(tmp_path, files=WHOLE) / "domain.yml").read_text()
    [error] = errors(tmp_path, {"domain.yml": text.replace("responses:\n", heading)})
    assert (error.span.line, error.code.name) == (5, "wrong-shape")


@pytest.mark.parametrize(
    ("file", "right", "other"),
    [
        ("domain.yml", "title: One", "text: One"),
        ("domain.yml", "type: from_llm", "text: from_llm"),
        ("domain.yml", "name: size", "name: undeclared"),
        ("endpoints.yml", "model_groups:", "action_endpoint: {token: hunter2}\nmodel_groups:"),
    ],
)
def test_what_public_projects_get_away_with_is_a_warning(tmp_path, file, right, other):
    text = (write_project(tmp_path, files=WHOLE) / file).read_text()
    before = analyse(ProjectPaths(tmp_path)).diagnostics
    after = analyse(ProjectPaths(tmp_path), {file: text.replace(right, other)})
    assert len(after.diagnostics) == len(before) + 1 and not after.failed()
    assert "hunter2" not in "".join(emit(after.project).values())


def test_flows_outside_the_data_folder_are_missed_aloud(tmp_path):
    files = {"domain.yml": HELLO, "flows.yml": FLOW.format("a")}
    [warning] = load(tmp_path, files).diagnostics
    assert (warning.code.name, warning.severity) == ("no-project", "warning")


def test_an_agent_card_must_be_an_object(tmp_path):
    agent = "agent: {name: a, description: d, protocol: a2a}\nconfiguration: {agent_card: c.json}"
    write_project(tmp_path, files={**WHOLE, "sub_agents/a/config.yml": agent, "c.json": "[]"})
    [error] = errors(tmp_path, {})
    assert (error.code.name, error.span.file) == ("wrong-shape", "c.json")


def test_a_broken_file_hides_only_its_own_names(tmp_path):
    files = {"domain.yml": HELLO + "]", "data/a.yml": FLOW.format("a")}
    files["data/b.yml"] = FLOW.format("b").replace("utter_hi", "utter_bye")
    found = errors(write_project(tmp_path, files=files), {})
    assert [d.span.file for d in found] == ["data/b.yml", "domain.yml"]


@pytest.mark.parametrize("heading", ["flow:\n", "patterns:\n", "skills:\n", ""])
def test_flows_under_the_wrong_key_are_not_dropped_silently(tmp_path, heading):
    flows = FLOW.format("a").replace("flows:\n", heading)
    [warning] = load(tmp_path, {"data/a.yml": flows}).diagnostics
    assert warning.code.name == "unknown-key"


@pytest.mark.parametrize(
    ("first", "second", "severities"),
    [
        (HELLO, HELLO, []),
        (HELLO, HELLO.replace("Hi", "Hey"), ["warning"]),
        ("slots: {s: {type: any}}", "slots: {s: {type: any, initial_value: 1}}", ["warning"]),
        (FLOW.format("a"), FLOW.format("a"), ["error"]),
    ],
)
def test_a_name_in_two_files(tmp_path, first, second, severities):
    found = load(tmp_path, {"data/a.yml": first, "data/b.yml": second}).diagnostics
    assert [d.severity for d in found] == severities
    assert all(d.notes[0].span.file == "data/a.yml" for d in found)


def slots_of(tree):
    """Every place in plain data that holds a value: its container and its key."""
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from slots_of(tree[key])


def test_no_shape_crashes_the_compiler(tmp_path):
    write_project(tmp_path, files=WHOLE)
    assert errors(tmp_path, {}) == []
    generator = random.Random(2)
    strays = [None, "", "x", 0, -1.5, True, [], {}, [None], [[]], [{}], {"x": {"y": 1}}]
    for file in WHOLE:
        sound = yaml.safe_load((tmp_path / file).read_text())
        for index, _ in enumerate(slots_of(sound)):
            for stray in generator.sample(strays, 2):
                tree = copy.deepcopy(sound)
                container, key = list(slots_of(tree))[index]
                container[key] = stray
                text = yaml.safe_dump(tree)
                analysis = analyse(ProjectPaths(tmp_path), {file: text})
                shown = render_text(analysis.diagnostics, analysis.sources)
                assert all(d.span.file in analysis.sources for d in analysis.diagnostics), shown
