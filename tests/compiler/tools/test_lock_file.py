import json

import pytest

from flowc.diagnostics import Span
from flowc.lock import SuppliedSchema, read_lock
from tests.support.shared import ROOT

V1 = (ROOT / "tests/fixtures/v1/flowc.lock").read_text(encoding="utf-8")
SETTING = Span("pyproject.toml", 2, 1, 2, 5)


def read(text):
    return read_lock({"flowc.lock": text}.get)


def line_of(text, fragment):
    return text[: text.index(fragment)].count("\n") + 1


def test_a_lock_of_version_1_opens():
    lock, problems = read(V1)
    assert problems == []
    assert lock.tool("library", "renew").parameters.required == {"loan"}
    assert lock.result("library", "renew").child("due").kinds == {"string"}
    assert lock.is_repeatable("library", "find_book", ())
    assert not lock.is_repeatable("library", "renew", ["other.renew"])
    assert lock.is_repeatable("library", "renew", ["library.renew"])
    assert lock.cards["courier"]["capabilities"] == {"pushNotifications": True}


def test_the_text_does_not_depend_on_order():
    reversed_keys = json.loads(V1, object_pairs_hook=lambda pairs: dict(pairs[::-1]))
    assert read(json.dumps(reversed_keys))[0].text() == V1


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        ('  "agents"', '<<<<<<< HEAD\n  "agents"', "damaged-lock", "merge conflict"),
        ('"version": 1\n', '"version": 2\n', "lock-too-new", "format version 2"),
        ('"version": 1\n', '"version": "1"\n', "damaged-lock", "a whole number"),
        ('"version": 1\n', '"version" 1\n', "damaged-lock", "not JSON: expecting ':'"),
        ('"card": {', '"card": 7, "x": {', "damaged-lock", "`agents.courier.card` must"),
        ('"tools": {', '"tools": [], "x": {', "damaged-lock", "must be an object"),
    ],
)
def test_damage_is_located(old, new, code, message):
    text = V1.replace(old, new)
    lock, [problem] = read(text)
    assert lock.damaged
    assert (problem.code.name, problem.span.line) == (code, line_of(text, new))
    assert message in problem.message


@pytest.mark.parametrize("text", ["", "[]", "{}", V1[:300], "[" * 100_000, "9" * 9999], ids=len)
def test_any_other_text_is_reported(text):
    assert [problem.code.name for problem in read(text)[1]] == ["damaged-lock"]


def test_a_supplied_schema_replaces_the_servers_and_is_not_written():
    files = {"flowc.lock": V1, "due.json": '{"properties": {"on": {}}}'}
    supplied = [SuppliedSchema("library", "renew", "due.json", SETTING)]
    lock, problems = read_lock(files.get, supplied)
    assert problems == []
    assert list(lock.result("library", "renew").fields) == ["on"]
    assert lock.text() == V1


@pytest.mark.parametrize(
    ("files", "place"), [({}, ("pyproject.toml", 2)), ({"a.json": "{\n,"}, ("a.json", 2))]
)
def test_an_unreadable_supplied_schema_is_located(files, place):
    _, [problem] = read_lock(files.get, [SuppliedSchema("s", "t", "a.json", SETTING)])
    assert (problem.code.name, problem.span[:2]) == ("bad-result-schema", place)
