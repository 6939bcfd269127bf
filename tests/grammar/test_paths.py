import pytest

from flowc_grammar import parse_path


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("result", ("result",)),
        (" result.content[0].text\n", ("result", "content", 0, "text")),
        ("result.items.0.größe", ("result", "items", 0, "größe")),
        ("""result['a b']["c'"][-1]""", ("result", "a b", "c'", -1)),
    ],
)
def test_keys(text, keys):
    assert parse_path(text).keys == keys


def test_segments_cover_the_bare_key():
    text = "result.rows[10]['unit price']"
    covered = [text[s.start : s.end] for s in parse_path(text).segments]
    assert covered == ["result", "rows", "10", "unit price"]


@pytest.mark.parametrize(
    "text",
    [
        "true",
        "None",
        "",
        "a.",
        "a | length",
        "a.b()",
        "a-b",
        "a[b]",
        "a[0:2]",
        r"a['\n']",
        "{{ a }}",
    ],
)
def test_anything_else_is_left_to_jinja(text):
    assert parse_path(text) is None
