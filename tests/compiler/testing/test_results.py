"""Failures, JUnit and coverage."""

import re
from textwrap import dedent
from xml.etree import ElementTree

CASES = """
test_cases:
  - test_case: pays <b> & "c"
    steps:
      - user: /StartFlow(wash)
      - user: /SetSlots(shirts=2)
      - slot_was_set:
          - shirts: 3
      - user: never sent
  - test_case: twin
    steps: [user: /StartFlow(wash)]
  - test_case: twin
    steps:
      - user: /StartFlow(wash)
        assertions: [generative_response_is_relevant: {threshold: 1}]
"""


def test_a_failure_shows_the_transcript_the_expectation_and_the_line(flowc_test):
    out = flowc_test(CASES).out
    assert out.startswith('FAIL pays <b> & "c"  tests/cases.yml:2\n')
    shown = dedent(out[out.index("\n") : out.index("PASS")])
    assert "user: /StartFlow(wash)\n bot: How many shirts?\n" in shown
    assert "· action utter_ask_street\n bot: Which street?\n" in shown
    assert shown.strip().endswith(
        "tests/cases.yml:7: expected the slot `shirts` to be set to 3\n"
        "   7 │ - shirts: 3\n"
        "  got: slot shirts = 2"
    )


def test_a_flow_that_ends_at_another_step_shows_which(flowc_test):
    outcome = flowc_test("""
        test_cases:
          - test_case: gives up
            steps:
              - user: /StartFlow(wash)
              - user: stop
                commands: [cancel flow]
                assertions: [flow_cancelled: {flow_id: wash, flow_step_id: ask_street}]
    """)
    assert "flow wash cancelled at the step `collect_shirts`" in outcome.out


def test_a_failure_shows_an_actions_traceback(flowc_test):
    outcome = flowc_test(
        """
        test_cases:
          - test_case: pays
            steps:
              - user: /StartFlow(wash)
              - user: /SetSlots(shirts=2, street=Elm)
              - utter: utter_price
        """,
        files={"actions/__init__.py": "async def work_out_price(turn):\n    1 / 0"},
    )
    assert "line 2, in work_out_price" in outcome.out
    assert "ZeroDivisionError" in outcome.out
    assert "flowc_runtime" not in outcome.out


def test_junit_names_each_case(flowc_test, laundry):
    files = {"tests/broken.yml": 'test_cases: "\\0"'}
    assert flowc_test(CASES, "--junit", "out/junit.xml", files=files).status == 1
    root = ElementTree.parse(laundry / "out" / "junit.xml").getroot()
    totals = [root.get(key) for key in ("tests", "failures", "errors", "skipped")]
    assert totals == ["4", "1", "1", "1"]
    assert [(c.get("name"), [x.tag for x in c]) for c in root.iter("testcase")] == [
        ('pays <b> & "c"', ["failure"]),
        ("twin", []),
        ("twin (2)", ["skipped"]),
        ("tests/broken.yml", ["error"]),
    ]
    assert "How many shirts?" in root.find(".//failure").text


def test_coverage_tells_apart_branches_that_lead_to_one_step(flowc_test, laundry):
    outcome = flowc_test(
        """
        test_cases:
          - test_case: bulk
            steps:
              - user: /StartFlow(wash)
              - user: /SetSlots(shirts=30, street=Elm)
              - user: /StartFlow(pickup)
        """,
        "--coverage",
    )
    lines = (laundry / "data" / "flows.yml").read_text().splitlines()
    listed = outcome.out.partition("Never taken:\n")[2].partition("Coverage")[0]
    numbers = [int(line.split(":")[1]) for line in listed.splitlines()]
    assert [lines[number - 1].strip() for number in numbers] == [
        "- if: slots.member",
        "- else: pay",
        "- id: pay",
        "- action: utter_price",
        "- call: book_van",
        "- action: utter_ticket",
        "- call: stain_expert",
    ]
    assert "Coverage: 4 of 9 steps (44%), 1 of 3 branches (33%)." in outcome.out


def test_a_test_file_drives_neither_the_terminal_nor_the_ci_runner(flowc_test):
    outcome = flowc_test(r"""
        test_cases:
          - test_case: "first\n::error::forged \e[2J"
            steps:
              - user: "\e[2J\n::error::forged ##[error]"
                commands: []
              - bot: "no\n::error::forged"
    """)
    assert outcome.status == 1 and "FAIL first ::error" in outcome.out
    assert not re.search(r"\x1b|##\[|^\s*::", outcome.out + outcome.err, re.MULTILINE)
