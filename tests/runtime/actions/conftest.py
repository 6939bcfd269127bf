import pytest

from tests.support.projects import build

LIBRARY = """
slots:
  title: {type: text}
  shelf: {type: any, mappings: [{type: controlled}]}
responses:
  utter_found: [{text: "{title} is on shelf {shelf}."}]
  utter_due: [{text: "Due in {days} days."}]
  utter_ask_which: [{text: Which book?}]
actions: [find_book, validate_title, action_ask_title]
flows:
  borrow:
    description: borrow a book
    steps:
      - collect: title
      - action: find_book
      - action: utter_found
  browse:
    description: look around
    steps:
      - action: find_book
"""


@pytest.fixture
def library(tmp_path):
    """Builds the library with an `action_endpoint`, Python files and a deadline."""

    def make(endpoint="{actions_module: actions}", files=None, timeout=60, folder="a"):
        settings = {"pyproject.toml": f"[tool.flowc]\naction-timeout = {timeout}"}
        yaml = f"{LIBRARY}action_endpoint: {endpoint}\n"
        return build(tmp_path / folder, yaml, settings | (files or {}))

    return make
