"""Fixtures, metadata, and what is said about a file that is wrong."""

import pytest

GOOD = """
test_cases:
  - test_case: asks
    steps:
      - user: /StartFlow(wash)
      - utter: utter_ask_shirts
"""
ORDER = "[StartFlow(wash), 'SetSlot(shirts, 2)', 'SetSlot(street, Elm)']"


def test_the_nearest_fixture_wins(flowc_test):
    def case(response, own=""):
        return f"""
            {own}
            test_cases:
              - test_case: {response}
                fixtures: [customer]
                steps:
                  - {{user: go, commands: {ORDER}}}
                  - utter: {response}
        """

    def fixture(member):
        return f"fixtures: [{{customer: [{{member: {member}}}]}}]"

    outcome = flowc_test(
        files={
            "conftest.yml": fixture("true"),
            "tests/root.yml": case("utter_free"),
            "tests/guests/conftest.yaml": fixture("false"),
            "tests/guests/folder.yml": case("utter_price"),
            "tests/guests/own.YAML": case("utter_free", fixture("true")),
        }
    )
    assert outcome.status == 0
    assert "3 passed" in outcome.out


def test_a_steps_metadata_is_merged_over_its_cases(flowc_test):
    outcome = flowc_test(f"""
        metadata:
          - dear: {{rate: 10}}
          - cheap: {{rate: 1}}
          - web: {{source: web}}
        test_cases:
          - test_case: kept
            metadata: dear
            steps:
              - {{user: go, metadata: web, commands: {ORDER}}}
              - bot: That is 20 euros.
              - {{user: go, metadata: cheap, commands: {ORDER}}}
              - bot: That is 2 euros.
    """)
    assert outcome.status == 0


@pytest.mark.parametrize(
    ("old", "new", "line", "complaint"),
    [
        ("test_cases", "test_case", 1, "did you mean `test_cases`?"),
        ("    steps", "    fixtures: [vip]\n    steps", 3, "no fixture is named `vip`"),
        ("    steps", "    metadata: app\n    steps", 3, "no metadata is named `app`"),
        ("- utter", "- uter", 5, "did you mean `utter`?"),
        ("- utter: utter_ask_shirts", "  asertions: []", 5, "mean `assertions`?"),
        ("utter: utter_ask_shirts", "assertions: [{flow_started: wash}]", 5, "dash"),
        ("- utter: utter_ask_shirts", "  commands: [wash]", 5, "not a command"),
        ("- utter: utter_ask_shirts", "  commands: [SetSlot(shirts, 2)]", 5, "put quotes"),
        ("- utter: utter_ask_shirts", "  assertions: [{began: x}]", 5, "no assertion"),
        ("- utter: utter_ask_shirts", "  assertions: [{bot_uttered: {}}]", 5, "needs"),
        ("- utter: utter_ask_shirts", "  assertions: [{slot_was_set: []}]", 5, "empty"),
        (
            "- utter: utter_ask_shirts",
            "  assertions: [{bot_uttered: {text_matches: (}}]",
            5,
            "not a regular expression",
        ),
        ("utter_ask_shirts", "", 5, "should be text"),
        ("utter_ask_shirts", "[a", 5, "invalid-syntax"),
        ("test_cases", "fixtures: [a: [], a: []]\ntest_cases", 1, "`a` twice"),
    ],
)
def test_a_wrong_file_is_explained_and_the_others_run(flowc_test, old, new, line, complaint):
    outcome = flowc_test(GOOD.replace(old, new), files={"tests/good.yml": GOOD})
    assert outcome.status == 1
    assert f"tests/cases.yml:{line}:" in outcome.err
    assert complaint in outcome.err
    assert outcome.err.count("error[") == 1
    assert "1 passed, 1 file with errors" in outcome.out


def test_a_name_that_cannot_occur_is_pointed_out(flowc_test):
    outcome = flowc_test(GOOD + "      - slot_was_not_set: [shrits]\n")
    assert outcome.status == 0
    assert "warning[unknown-slot]" in outcome.err
    assert "did you mean `shirts`?" in outcome.err


def test_other_yaml_is_passed_over_unless_it_is_named(flowc_test):
    files = {"tests/prices.yml": "shirt: 3", "tests/empty.yml": ""}
    assert flowc_test(GOOD, files=files).status == 0
    outcome = flowc_test(None, "--tests", "tests/prices.yml")
    assert outcome.status == 1
    assert "this file has no `test_cases`" in outcome.err


def test_running_nothing_is_a_failure(flowc_test):
    assert flowc_test().status == 1
    assert flowc_test(GOOD, "-k", "ASK").status == 0
    assert flowc_test(GOOD, "-k", "pays").status == 1
    with pytest.raises(SystemExit, match="2"):
        flowc_test(GOOD, "--tests", "nowhere")


def test_a_file_from_windows(flowc_test, laundry):
    (laundry / "e2e").mkdir()
    text = GOOD.replace("\n", "\r\n")
    (laundry / "e2e" / "a.yml").write_bytes(text.encode("utf-8-sig"))
    assert "1 passed" in flowc_test().out
