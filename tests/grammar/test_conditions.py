import pytest

from flowc_grammar import ParseError, RegexError, Template, parse_condition
from flowc_grammar import conditions as tree
from flowc_grammar.parser import MAX_DEPTH, MAX_LENGTH


def shape(text):
    """The condition with every operator's reach in square brackets."""

    def show(node):
        match node:
            case tree.Logical():
                return f"[{f' {node.operator} '.join(map(show, node.operands))}]"
            case tree.Not():
                return f"[not {show(node.operand)}]"
            case tree.Comparison():
                return f"[{show(node.left)} {node.operator} {show(node.right)}]"
            case tree.Group():
                return show(node.inner)
        return text[node.start : node.end]

    return show(parse_condition(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a and b or c", "[a and [b or c]]"),
        ("a or b and c", "[a or [b and c]]"),
        ("a and b and c or d or e and f", "[a and b and [c or d or [e and f]]]"),
        ("(a and b) or c", "[[a and b] or c]"),
        ("not a or b", "[[not a] or b]"),
        ("not a = 6", "[not [a == 6]]"),
        ("a IS NOT Null AnD b is 1", "[[a != Null] and [b == 1]]"),
        ("a<=-1.5", "[a <= -1.5]"),
        ("android or nothing.is", "[android or nothing.is]"),
        ("a # and b\n or '#'", "[a or '#']"),
    ],
)
def test_grouping(text, expected):
    assert shape(text) == expected


def test_every_node_covers_its_own_text():
    text = 'not (slots.a > 1) and {"x" 2} contains größe'
    covered = [text[n.start : n.end] for n in tree.walk(parse_condition(text))]
    assert covered == [
        text,
        "not (slots.a > 1)",
        "(slots.a > 1)",
        "slots.a > 1",
        "slots.a",
        "1",
        '{"x" 2} contains größe',
        '{"x" 2}',
        '"x"',
        "2",
        "größe",
    ]


@pytest.mark.parametrize(
    ("text", "node"),
    [
        ("None", tree.Name(0, 4, ("None",))),
        ("slots.n-1", tree.Name(0, 9, ("slots", "n-1"))),
        (".5", tree.Name(0, 2, ("", "5"))),
        ("{{ context.a.b }}", tree.Name(0, 17, ("context", "a", "b"))),
        (r"'a\n'", tree.String(0, 5, r"a\n")),
        ("FALSE", tree.Constant(0, 5, False)),
        ("Empty", tree.Empty(0, 5)),
        ("undefined", tree.Undefined(0, 9)),
        ("{}", tree.Set(0, 2, ())),
    ],
)
def test_values(text, node):
    assert parse_condition(text) == node


def test_context_look_ups_in_names_and_strings():
    text = "slots.{{context.collect}} = 'to {{ context.a.b }}'"
    comparison = parse_condition(text)
    root, slot = comparison.left.parts
    assert root == "slots"
    assert [p.path for p in slot.pieces] == [("collect",)]
    assert isinstance(comparison.right.value, Template)
    before, field = comparison.right.value.pieces
    assert (before, field.path) == ("to ", ("a", "b"))
    assert text[field.start : field.end] == "{{ context.a.b }}"


@pytest.mark.parametrize(
    ("text", "pattern"),
    [(r'a matches "\d{3}"', r"\d{3}"), ("a matches b.c", "b.c"), ("a matches \"'x'\"", "x")],
)
def test_the_pattern_is_taken_as_written(text, pattern):
    assert parse_condition(text).pattern.value == pattern


@pytest.mark.parametrize(
    ("text", "marked", "said"),
    [
        ('"a" in slots.list', "in", "contains"),
        ('"a" not in slots.list', "not in", "contains"),
        ("a && b", "&&", "`and`"),
        ("a || b", "||", "`or`"),
        ("!a", "!", "`not`"),
        ("a <> b", "<>", "`!=`"),
        ("a === b", "===", "`==`"),
        ("a !== b", "!==", "`!=`"),
        ("a => 1", "=>", "`>=`"),
        ('{"a", "b"} contains c', ",", "spaces"),
        ('["a"] contains c', "[", "set"),
        ("a[0] = 1", "[", "index"),
        ("len(a) > 1", "(", "functions"),
        ("a | length", "|", "filters"),
        ("a + 1 = 2", "+", "arithmetic"),
        ("a - 1 = 2", "-", "arithmetic"),
        ("1 < a < 9", "<", "chained"),
        ('a not contains "b"', "not contains", "put it first"),
        ("a = 'b", "'", "never closed"),
        ("a = \"it's", '"', "never closed"),
        ("a = “b”", "“", "straight quotes"),
        ("(a or (b)", "(", "never closed"),
        ("{'(' 1", "{", "never closed"),
        ("a)", ")", "closes nothing"),
        ("a and # b", "and", "missing after"),
        ("a >", ">", "missing after"),
        ("a and or b", "or", "missing before"),
        ("a = New York", "York", "quotes"),
        ("a = $5", "$", "means nothing"),
        ("", "", "empty"),
        ('a contains {"b"}', '{"b"}', "on the left"),
        ("{empty} contains a", "empty", "a set holds"),
        ("a matches 5", "5", "in quotes"),
        ("a = '{{ slots.b }}'", "{{ slots.b }}", "no braces"),
        ("a = '" + "{{context.a}}" * 33 + "'", "{{context.a}}", "at most 32"),
        ("a > " + "9" * 400, "9" * 400, "too large"),
    ],
)
def test_mistakes_are_marked_and_explained(text, marked, said):
    with pytest.raises(ParseError) as raised:
        parse_condition(text)
    error = raised.value
    assert text[error.start : error.end] == marked
    assert said in f"{error.message} {error.advice}"


@pytest.mark.parametrize("pattern", ["(", "a{99999999999}", "(" * 2000 + ")" * 2000])
def test_a_bad_regular_expression(pattern):
    with pytest.raises(RegexError) as raised:
        parse_condition(f'a matches "{pattern}"')
    assert raised.value.start == len("a matches ")


@pytest.mark.parametrize(
    "text",
    ["(" * 3000 + "a" + ")" * 3000, "not " * 3000 + "a", "a and b or " * 3000 + "c"],
    ids=["brackets", "negations", "alternations"],
)
def test_deep_nesting_is_refused(text):
    with pytest.raises(ParseError, match=f"more than {MAX_DEPTH} levels"):
        parse_condition(text)


def test_length_is_limited_but_a_long_run_is_not_deep():
    assert len(parse_condition(" or ".join(["a"] * 3000)).operands) == 3000
    with pytest.raises(ParseError, match="longer than"):
        parse_condition("a" * (MAX_LENGTH + 1))
