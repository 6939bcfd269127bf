"""Search as the commands meet it: `check`, `test`, `cover`, and a project's `.env`."""

import json
import os

import pytest

from flowc.analysis import analyse
from flowc.cli import main
from flowc.load import ProjectPaths, documents
from flowc.resolve.search import PASSAGE, passages
from tests.runtime.search.conftest import DOCUMENTS, EMBEDDED
from tests.support.projects import write_project

JUDGE = "llm_judge: {llm: {model_group: chat}, embeddings: {model_group: vectors}}"
ASK = """
test_cases:
  - test_case: dogs
    steps:
      - user: my puppy
        commands: [SearchAndReply()]
        assertions: [%s]
"""


@pytest.fixture
def flowc(tmp_path, project, capsys):
    def run(*arguments, settings=EMBEDDED, **files):
        named = {"tests/case.yml": files.get("case", ""), "conftest.yml": files.get("judge", "")}
        write_project(tmp_path / "p", project(settings), DOCUMENTS | named)
        status = main([arguments[0], str(tmp_path / "p"), *arguments[1:]])
        return status, "".join(capsys.readouterr())

    return run


def problems(root):
    found = analyse(ProjectPaths(root)).diagnostics
    assert all(each.severity == "warning" for each in found)
    return [(each.code.name, each.span.file) for each in found]


def test_a_document_that_cannot_be_searched_is_named(tmp_path, project, monkeypatch):
    root = write_project(tmp_path / "p", project(), DOCUMENTS)
    assert problems(root) == []
    (root / "docs/latin.txt").write_bytes(b"caf\xe9 au lait")
    (root / "docs/picture.txt").write_bytes(b"PNG\0\0\0")
    (root / "docs/z.txt").write_text("long " * 100)
    monkeypatch.setattr(documents, "MAX_CHARACTERS", 400)
    assert problems(root) == [
        ("unreadable-file", "docs/latin.txt"),
        ("unreadable-file", "docs/picture.txt"),
        ("limit-exceeded", "docs/z.txt"),
    ]


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ("vector_store: {type: qdrant}", "ignored-setting"),
        ("vector_store: {source: doks}", "no-documents"),
        ("vector_store: {type: nowhere.Store}", "module-not-in-project"),
        ("timezone: Mars/Olympus", "invalid-timezone"),
        ("citations: true", "ignored-setting"),
    ],
)
def test_a_setting_that_will_not_work_is_a_warning(tmp_path, project, settings, code):
    assert problems(write_project(tmp_path, project(settings), DOCUMENTS)) == [(code, "config.yml")]


@pytest.mark.parametrize(
    "text", ["word " * 999, "A sentence. " * 300, "字" * 2000, "- item\n\n" * 400]
)
def test_passages_are_bounded_and_lose_nothing(text):
    found = list(passages(text))
    assert max(map(len, found)) <= PASSAGE
    assert "".join("".join(found).split()) == "".join(text.split())


def test_judged_assertions_are_recorded_and_replayed(flowc, model, embedder):
    both = (
        "generative_response_is_relevant: {threshold: 0.9, utter_source: EnterpriseSearchPolicy},"
        " generative_response_is_grounded: {threshold: %s}"
    )
    claims = {"claims": [{"supported": True}, {"supported": False}]}
    model.script("On a leash.", '```json\n{"questions": ["Dogs?"]}\n```', json.dumps(claims))
    assert flowc("test", "--record", case=ASK % (both % 0.5), judge=JUDGE)[0] == 0
    assert "Dogs must be on a leash" in model.prompts[2]

    model.script()
    embedder.down = True
    assert "1 passed" in flowc("test", case=ASK % (both % 0.5), judge=JUDGE)[1]
    status, output = flowc("test", case=ASK % (both % 0.6), judge=JUDGE)
    assert status == 1 and "0.50 for" in output and not model.requests


def test_an_irrelevant_answer_fails_and_with_no_judge_it_is_skipped(flowc, model, monkeypatch):
    case = ASK % "generative_response_is_relevant: {threshold: 0.5}"
    model.script("We open at nine.", '{"questions": ["When do you open?"]}')
    assert flowc("test", case=case, judge=JUDGE)[0] == 1
    for name in ("OPENAI_API_KEY", "OPENAI_API_BASE", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    status, output = flowc("test", case=case)
    assert status == 0 and "1 skipped" in output


def test_a_recording_from_before_search_is_played_without_it(flowc, tmp_path):
    tape = {"now": "2026-01-01T00:00:00+00:00", "calls": []}
    (tmp_path / "p/tests").mkdir(parents=True)
    recording = json.dumps({"version": 1, "cases": {"dogs": tape}})
    (tmp_path / "p/tests/case.recording.json").write_text(recording)
    assert flowc("test", case=ASK % "bot_uttered: {utter_name: utter_no_knowledge_base}")[0] == 0


def test_cover_stubs_a_search_as_it_does_any_call(flowc, tmp_path, model):
    assert flowc("cover", "-o", str(tmp_path / "out"))[0] == 0
    written = (tmp_path / "out/pattern_search.yml").read_text()
    assert "action_trigger_search" in written and "error:" in written
    status, output = flowc("test", "--tests", str(tmp_path / "out"), "--coverage")
    assert status == 0 and "(100%)" in output and not model.requests


@pytest.mark.parametrize(
    ("step", "status"), [("sign_up_1_utter_bye", 0), ("sign_up_0_collect_name", 1)]
)
def test_a_step_goes_by_the_id_that_rasa_generates(flowc, step, status):
    case = ASK % f"flow_completed: {{flow_id: sign_up, flow_step_id: {step}}}"
    case = case.replace("SearchAndReply()", '"StartFlow(sign_up)", "SetSlot(name, Ada)"')
    assert flowc("test", case=case)[0] == status


@pytest.mark.parametrize("outer", [None, "outer"])
def test_dot_env_is_loaded_and_never_overrides(flowc, tmp_path, model, monkeypatch, outer):
    monkeypatch.delenv("SHOP_KEY", raising=False)
    if outer:
        monkeypatch.setenv("SHOP_KEY", outer)
    (tmp_path / "p").mkdir()
    (tmp_path / "p/.env").write_bytes(b'\xef\xbb\xbfSHOP_KEY="inner"\r\n')
    llm = f'{{provider: self-hosted, model: m, api_base: "{model.url}", api_key: "${{SHOP_KEY}}"}}'
    model.script("On a leash.", '{"claims": [{"supported": true}]}')
    case = ASK % "generative_response_is_grounded: {threshold: 1}"
    assert flowc("test", case=case, judge=f"llm_judge: {{llm: {llm}}}")[0] == 0
    assert model.http[-1].headers["authorization"] == f"Bearer {outer or 'inner'}"
    assert os.environ.get("SHOP_KEY") == outer

    assert flowc("bundle", "-o", str(tmp_path / "shop"))[0] == 0
    assert not list((tmp_path / "shop").rglob(".env"))
