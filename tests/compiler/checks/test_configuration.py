"""Whatever a project configures and flowc will not do gets a warning at its cause."""

import pytest

from flowc.analysis import analyse
from flowc.cli import main
from flowc.load import ProjectPaths
from tests.support.projects import write_project
from tests.support.tea_room import marked

GENERATOR = "pipeline: [{name: CompactLLMCommandGenerator, %s}]"
SERVER = "mcp_servers: [{name: s, url: 'http://h.invalid', %s}]"
GROUP = "model_groups: [{id: g, %s}]"
AGENT = "sub_agents/a/config.yml"
A2A = "agent: {name: a, description: d, protocol: A2A}\n"
CARD = "configuration: {agent_card: 'http://h.invalid'%s}\n"
REACT = "agent: {name: a, description: d}\nconnections: {mcp_servers: [{name: s}]}\n"

# The file, its text, the word to be marked, and the same text mended.
IGNORED = [
    ("config.yml", "pipeline: [{name: %s}]", "CompactLLMComandGenerator", "LLMCommandGenerator"),
    ("config.yml", "pipeline: [{name: %s}]", "addons.Moods", "WhitespaceTokenizer"),
    ("config.yml", "pipeline: [{name: %s}]", "my.OwnCommandGenerator", "NLUCommandAdapter"),
    ("config.yml", "policies: [{name: %s}]", "my.FlowPolicy", "rasa.core.policies.FlowPolicy"),
    ("config.yml", "%s: [de]", "importers", "additional_languages"),
    ("config.yml", GENERATOR % "%s: false", "use_semantic_flow_search", "minimize_num_calls"),
    ("config.yml", GENERATOR % "llm: {%s: m, temperature: 1}", "model_group", "model"),
    ("credentials.yml", "%s:", "addons.chat.Input", "rest"),
    ("credentials.yml", "%s: {url: 'http://h.invalid'}", "mattermost", "callback"),
    ("endpoints.yml", "%s: {type: sql}", "event_broker", "tracker_store"),
    ("endpoints.yml", "%s: {type: in_memory}", "lock_store", "tracker_store"),
    ("endpoints.yml", "tracker_store: {type: sql, %s: x}", "login_db", "db"),
    ("endpoints.yml", "nlg: {type: %s}", "addons.Reword", "rephrase"),
    (
        "endpoints.yml",
        "nlg: {type: %s}",
        "my.Rephraser",
        "rasa_plus.ml.ContextualResponseRephraser",
    ),
    ("endpoints.yml", "nlg: {type: rephrase, %s: true}", "summarize_history", "rephrase_all"),
    ("endpoints.yml", "action_endpoint: {actions_module: x, %s: u}", "url", "token_name"),
    ("endpoints.yml", GROUP % "models: [{model: m, %s: 9}]", "rpm", "seed"),
    (
        "endpoints.yml",
        GROUP % "models: [{model: m}], router: {%s: 9}",
        "cooldown_time",
        "num_retries",
    ),
    ("endpoints.yml", SERVER % "api_key: '${K}', %s: '${T}'", "token", "header_name"),
    ("domain.yml", "actions: [%s]", "action_validate_slot_mappings", "action_validate"),
    ("domain.yml", "responses: {utter_a: [{text: a, %s: [b]}]}", "quick_replies", "custom"),
    (AGENT, A2A + CARD % ", %s: 5", "tool_timeout", "timeout"),
    (AGENT, REACT + "configuration: {%s: 5}", "max_polling_time", "timeout"),
]
REFUSED = [
    ("endpoints.yml", "tracker_store: {type: %s}", "redis", "in_memory"),
    ("endpoints.yml", "tracker_store: {type: %s}", "addons.Store", "'${STORE}'"),
    ("endpoints.yml", "tracker_store: {type: SQL, dialect: %s, db: '${D}'}", "mysql", "postgresql"),
    ("endpoints.yml", "tracker_store: {type: SQL, url: '%s'}", "oracle://h/d", "postgres://h/d"),
    ("endpoints.yml", "tracker_store: {type: SQL, query: %s}", "{timeout: 3}", "{expire_days: 3}"),
    ("endpoints.yml", "action_endpoint: {url: '%s'}", "grpc://h.invalid", "http://${HOST}:${PORT}"),
    ("endpoints.yml", "action_endpoint: {url: '${U}', cafile: %s}", "ca.pem", "/etc/ca.pem"),
    ("endpoints.yml", "mcp_servers: [{name: s, url: '%s'}]", "localhost:8000", "${URL}/mcp"),
    ("endpoints.yml", "mcp_servers: [{name: s, url: '${URL%sx}'}]", ":-", "_"),
    ("endpoints.yml", SERVER % "api_key: '${K}', header_name: %s", "X Key", "X-Key"),
    ("credentials.yml", "callback: {url: '%s'}", "/hook", "https://h.invalid/hook"),
    ("config.yml", GENERATOR % "llm: %s", "{provider: openai}", "{provider: openai, model: m}"),
    ("config.yml", GENERATOR % "llm: {model: m, base_url: '%s'}", "h.invalid", "http://h.invalid"),
]
OTHERS = [
    (
        "unsupported-provider",
        "config.yml",
        GENERATOR % "llm: {model: m, type: %s}",
        "cohere",
        "openai",
    ),
    ("invalid-meta-key", "endpoints.yml", SERVER % "meta_map: {static: {%s: 1}}", "a b", "a.b/c"),
    (
        "invalid-meta-key",
        "endpoints.yml",
        SERVER % "meta_map: {static: {%s: 1}}",
        "dev.mcp/a",
        "mcp.a",
    ),
]


def found(root, files):
    files = {"domain.yml": "", "endpoints.yml": SERVER % "type: http", **files}
    analysis = analyse(ProjectPaths(write_project(root, files=files)))
    incidental = ("unchecked-tools", "unknown-model-group")
    return [
        (each.severity, each.code.name, marked(analysis, each.span))
        for each in analysis.diagnostics
        if each.code.name not in incidental
    ]


@pytest.mark.parametrize(
    ("code", "file", "text", "wrong", "right"),
    [
        *(("ignored-setting", *case) for case in IGNORED),
        *(("cannot-start", *case) for case in REFUSED),
        *OTHERS,
    ],
)
def test_a_warning_at_the_cause_and_none_once_mended(tmp_path, code, file, text, wrong, right):
    cause = "temperature" if wrong == "model_group" else wrong
    assert found(tmp_path, {file: text % wrong}) == [("warning", code, cause)]
    assert found(tmp_path, {file: text % right}) == []


@pytest.mark.parametrize(
    "files",
    [
        {"config.yml": GENERATOR % "llm: {provider: rasa, model: m, api_base: 'http://h.invalid'}"},
        {"endpoints.yml": "nlg: {type: rephrase, summarize_history: false}"},
        {
            "config.yml": "pipeline: [{name: RegexFeaturizer}, {name: NLUCommandAdapter}]",
            "data/nlu.yml": "nlu: [{intent: hi, examples: '- hi'}]",
        },
    ],
)
def test_what_flowc_does_anyway_is_no_warning(tmp_path, files):
    assert found(tmp_path, files) == []


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("server_url: '${U}'", "api_base: '${U}'"),
        ("oauth: {type: certificate}", "oauth: {type: azure_entra_id_client_secret}"),
        (
            "oauth: {token_url: '${U}'}",
            "oauth: {token_url: '${U}', client_id: a, client_secret: '${S}'}",
        ),
    ],
)
def test_a_model_that_the_runtime_would_refuse(tmp_path, wrong, right):
    for keys, expected in ((wrong, ["cannot-start"]), (right, [])):
        files = {"config.yml": GENERATOR % f"llm: {{model: m, {keys}}}"}
        assert [code for _, code, _ in found(tmp_path, files)] == expected


def test_a_retriever_with_no_base_class(tmp_path):
    config = "policies: [{name: EnterpriseSearchPolicy, vector_store: {type: own.Finder}}]"
    code = "from rasa.core.information_retrieval import InformationRetrieval\nclass Finder(%s): ..."
    for base, is_refused in (("", True), ("InformationRetrieval", False)):
        reported = found(tmp_path, {"config.yml": config, "own.py": code % base})
        assert (("warning", "cannot-start", "own.Finder") in reported) == is_refused


def test_a_classifier_is_trained_nlu(tmp_path):
    files = {"config.yml": "pipeline: [{name: RegexFeaturizer}, {name: DIETClassifier}]"}
    assert found(tmp_path, files) == [("warning", "unsupported-feature", "DIETClassifier")]


def test_a_required_extension_of_a_card(tmp_path):
    card = '{"url": "http://h.invalid", "capabilities": {"extensions": [{"uri": "u", "required": %s}]}}'
    agent = {AGENT: A2A + "configuration: {agent_card: card.json}"}
    assert found(tmp_path, agent | {"card.json": card % "true"}) == [
        ("warning", "ignored-setting", "card.json")
    ]
    assert found(tmp_path, agent | {"card.json": card % "false"}) == []


def test_a_store_that_would_stop_the_server_fails_a_strict_bundle(tmp_path, capsys):
    files = {"domain.yml": "", "endpoints.yml": "tracker_store: {type: mongod}"}
    project = str(write_project(tmp_path / "project", files=files))
    assert main(["bundle", project, "-o", str(tmp_path / "shop"), "--strict"]) == 1
    assert "cannot-start" in capsys.readouterr().err
    assert not (tmp_path / "shop").exists()


def test_a_condition_on_the_intent_is_told_that_it_cannot_read_it(tmp_path):
    steps = """[{noop: true, next: [{if: 'intent = "agree"', then: END}, {else: END}]}]"""
    root = write_project(tmp_path, f"flows: {{f: {{description: d, steps: {steps}}}}}")
    [warning] = analyse(ProjectPaths(root)).diagnostics
    assert "cannot read the message's `intent`" in warning.message
    assert warning.fix is None
