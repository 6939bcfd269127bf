import pytest

from flowc.analysis import analyse
from flowc.diagnostics.codes import families
from flowc.load import ProjectPaths
from tests.support.shared import CORPUS, SOUND_PROJECTS, needs_shared

pytestmark = needs_shared

FAMILIES = ("Names", "Conditions", "Flow of control", "Flow of data")
WARNINGS = {
    "appointment-booking": ["mismatched-types"],
    "calm-demo": ["mismatched-types"] * 2,
    "orchestrator-demo": ["missing-question"] * 4,
    "starter-banking": ["flow-never-starts"],
    "starter-insurance": ["mismatched-types", "mismatched-value"],
}


def errors(name):
    return [
        (d.code.name, d.span.file.removeprefix("data/"), d.span.line)
        for d in analyse(ProjectPaths(CORPUS / name)).diagnostics
        if d.severity == "error"
    ]


@pytest.mark.parametrize("name", SOUND_PROJECTS)
def test_a_sound_project_gets_only_the_known_warnings(name):
    analysis = analyse(ProjectPaths(CORPUS / name))
    ours = [code for family in FAMILIES for code in families()[family]]
    assert not analysis.failed()
    found = [d.code.name for d in analysis.diagnostics if d.code in ours]
    assert found == WARNINGS.get(name, [])


def test_collects_with_no_question_are_refused():
    assert errors("flow-scalability") == [
        ("missing-question", "flows/bus/filter_bus_trips.yml", 12),
        ("missing-question", "flows/car/change_car_rental_car_type.yml", 11),
        ("missing-question", "flows/hotel/list_hotels.yml", 7),
        ("missing-question", "flows/train/book_train_ticket.yml", 10),
        ("missing-question", "flows/train/filter_train_trips.yml", 8),
        ("missing-question", "flows/train/filter_train_trips.yml", 12),
    ]


def test_undefined_responses_and_actions_are_refused():
    assert errors("take-home") == [
        ("unknown-response", "flows.yml", 58),
        ("unknown-response", "flows.yml", 180),
        ("unknown-response", "flows.yml", 236),
        ("unknown-action", "flows.yml", 364),
    ]
