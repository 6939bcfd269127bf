"""Scalars, places, encodings and limits."""

import codecs
import random

import pytest
import yaml

from flowc.load import ProjectPaths, load_project
from flowc.load.files import MAX_FILE_BYTES

SLOT = "slots:\n  s:\n    type: any\n    initial_value: "


def load(tmp_path, content):
    data = content if isinstance(content, bytes) else content.encode()
    (tmp_path / "domain.yml").write_bytes(data)
    return load_project(ProjectPaths(tmp_path))


def value_of(tmp_path, written):
    project = load(tmp_path, SLOT + written)
    assert project.diagnostics == []
    return project.own.slots["s"].initial_value


def marked(text, span):
    source = text.source
    start = source.offset(span.line, span.column)
    return source.text[start : source.offset(span.end_line, span.end_column)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((word, word) for word in ("yes", "No", "on", "12:30", "2024-01-31", "1_000")),
        *[("true", True), ("False", False), ("~", None), ("", None), ("'true'", "true")],
        *[("010", 10), ("0o10", 8), ("0x1f", 31), ("1e3", 1000.0), ("-.5", -0.5)],
        *[("!!str 5", "5"), ('""', ""), ('"\\ud83d\\ude00"', "😀"), ("9" * 5000, "9" * 5000)],
        ("{a: [1, no]}", {"a": [1, "no"]}),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_scalars_are_yaml_1_2(tmp_path, written, expected):
    value = value_of(tmp_path, written)
    assert value == expected
    assert isinstance(value, type(expected))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "written",
    [
        "größe 😀 TARGET b",
        "a\n      b TARGET",
        "'it''s ''x'' TARGET'",
        '"a \\"q\\" \\\\ \\u00e9\\n\\x20\\t TARGET"',
        '"a\\\n      b\\ \n\n      TARGET"',
        '"\\ud83d\\ude00 TARGET"',
        "a\u00a0b\u2003TARGET",
        ">- # TARGET\n      a\n\n        b # c\n      TARGET\n",
        "|2\n        a\n      TARGET\n",
        "&TARGET !!str 'x TARGET'",
    ],
)
def test_an_offset_maps_to_its_column(tmp_path, written, line_end):
    text = value_of(tmp_path, written.replace("\n", line_end))
    start = text.index("TARGET")
    span = text.span_of(start, start + 6)
    assert text.source.offset(span.line, span.column) == text.source.text.rindex("TARGET")
    assert marked(text, span) == "TARGET"


def test_offsets_map_in_whatever_an_emitter_writes(tmp_path):
    generator = random.Random(1)
    for _ in range(200):
        noise = "".join(generator.choices("ab  \n\t'\"\\:#é😀\x07", k=40))
        written = yaml.safe_dump(
            {"slots": {"s": {"type": "any", "initial_value": f"{noise}X{noise}"}}},
            default_style=generator.choice([None, "'", '"', "|", ">"]),
            allow_unicode=generator.random() < 0.5,
            width=30,
        )
        text = load(tmp_path, written).own.slots["s"].initial_value
        assert marked(text, text.span_of(40, 41)) == "X"


def test_a_span_leaves_out_the_quotes(tmp_path):
    text = value_of(tmp_path, '"name"  # note')
    assert marked(text, text.span) == "name"


@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
        (b"", "utf-16-le"),
    ],
)
def test_encodings(tmp_path, bom, encoding):
    project = load(tmp_path, bom + f"{SLOT}é\n".encode(encoding))
    assert project.own.slots["s"].initial_value == "é"
    assert project.own.slots["s"].at("initial_value")[1:3] == (4, 20)


def test_documents_anchors_and_merge_keys(tmp_path):
    project = load(
        tmp_path,
        "%YAML 1.2\n---\nslots:\n  a: &base {type: float, initial_value: 1}\n"
        "  b: {initial_value: 2, <<: *base}\n  c: *base\n---\nactions: [x]\n---\n",
    )
    assert project.diagnostics == []
    slots = project.own.slots.values()
    assert [(s.name, s.type, s.initial_value) for s in slots] == [
        ("a", "float", 1),
        ("b", "float", 2),
        ("c", "float", 1),
    ]
    assert project.own.actions == ["x"]


def doubling(first, link, count):
    return f"a0: &a0 {first}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {link.format(n=n)}\n" for n in range(count)
    )


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: "[" * 1_000_000, "nested"),
        (lambda: "- " * 1_000_000, "nested"),
        (lambda: doubling("x", "[*a{n}]", 300), "nested"),
        (lambda: doubling("x", "[*a{n}, *a{n}]", 60), "aliases"),
        (lambda: doubling("{k: v}", "{{<<: [*a{n}, *a{n}]}}", 60), "aliases"),
        (lambda: doubling("x" * 1_000_000, "[*a{n}, *a{n}]", 8), "aliases"),
        (lambda: "#" * (MAX_FILE_BYTES + 1), "larger"),
    ],
)
def test_limits(tmp_path, make, words):
    [diagnostic] = load(tmp_path, make()).diagnostics
    assert diagnostic.code.name == "limit-exceeded"
    assert words in diagnostic.message


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("a: &a [*a]", 1, "anchor"),
        ('a: 1\nb: "open\nc: 2\n', 2, "never closed"),
        ("a: 1\nb\nc: 2\n", 2, "no `:`"),
        ("a: é\nb: \x00\n", 2, "U+0000"),
        ("a:\n  text: {{ name }}\n", 2, "key must be text"),
        ("a:\n  b:\u00a0x\n  c: y\n", 2, "no-break space"),
        ("a:\n  <<: 3\n", 2, "merges only"),
        ('a: 1\nb: "\\d+"\n', 2, "escape"),
    ],
)
def test_syntax_errors(tmp_path, content, line, words):
    [diagnostic] = load(tmp_path, content).diagnostics
    assert (diagnostic.code.name, diagnostic.span.line) == ("invalid-syntax", line)
    assert words in diagnostic.message
