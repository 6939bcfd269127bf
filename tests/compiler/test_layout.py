"""The printer's output means what it was given, and black would not change it."""

import ast
import random

import black
import pytest

from flowc.emit import layout
from flowc.emit.syntax import Code, call, joined, labelled, literal

ALPHABETS = [
    "abcdefgh  ",
    "abc \n'\"\\{}#",
    "äöß ждё ",
    "日本語 😀\u0301\u200d\u202e\ud800\x00\x1b\x0c\r\t\x85 a",
    "x",
]


def text(rng):
    size = rng.choice([0, 3, 20, rng.randrange(50, 95), rng.randrange(300)])
    return "".join(rng.choices(rng.choice(ALPHABETS), k=size))


def data(rng, depth=0):
    size = range(rng.choice([0, 1, 1, 2, 5]))
    match rng.randrange(7 if depth < 3 else 3):
        case 0:
            return rng.choice([None, True, -3, 2.5, 1e22, 1e-9])
        case 1 | 2:
            return text(rng)
        case 3:
            return [data(rng, depth + 1) for _ in size]
        case 4:
            return tuple(data(rng, depth + 1) for _ in size)
    return {text(rng): data(rng, depth + 1) for _ in size}


def name(rng):
    return "n" * rng.choice([1, 10, 30, rng.randrange(40, 90)])


def assert_stable(lines):
    source = "\n".join(lines) + "\n"
    assert black.format_str(source, mode=black.Mode()) == source
    return ast.parse(source.encode())


@pytest.mark.parametrize("seed", range(4))
def test_data_survives_and_black_agrees(seed):
    rng = random.Random(seed)
    for _ in range(60):
        value, key = data(rng), name(rng)
        code = rng.choice([literal(value), call("f", value), call("f", **{key: [value]})])
        target = rng.choice([f"{name(rng)} = ", 'turn.slots["a"] = ', "return "])
        tree = assert_stable(["def f():", *layout.statement(labelled(target, code), 1)])
        assert ast.dump(tree.body[0].body[0].value) == ast.dump(
            ast.parse(code.flat.encode(), mode="eval").body
        )
        assert ast.literal_eval(literal(value).flat) == value


def test_long_conditions():
    rng = random.Random(0)
    for _ in range(150):
        operands = [
            rng.choice([Code(f"{name(rng)} == 1"), call("f", Code(name(rng)), "a")])
            for _ in range(rng.randrange(1, 5))
        ]
        members = literal(tuple(name(rng) for _ in range(rng.randrange(1, 4))))
        operands.insert(rng.randrange(2), labelled(f"{name(rng)} in ", members))
        some = operands[: rng.randrange(1, 5)]
        test = some[0] if len(some) == 1 else joined("and", some)
        assert_stable(["def f():", *layout.branch(test, 1), "        pass"])
        assert_stable(["def f():", *layout.statement(labelled("return ", test), 1)])


def test_docstrings():
    rng = random.Random(0)
    for _ in range(150):
        assert_stable(["def f():", *layout.docstring(f"a{text(rng)}", 1)])


def test_long_text_is_wrapped_at_spaces_and_line_breaks_without_black(monkeypatch):
    monkeypatch.setattr(layout, "_black", None)
    code = call("Flow", "pay", description="Dear reader,\n" + "word " * 20 + "end")
    assert layout.statement(code) == [
        "Flow(",
        '    "pay",',
        "    description=(",
        r'        "Dear reader,\n"',
        '        "' + "word " * 15 + '"',
        '        "' + "word " * 5 + 'end"',
        "    ),",
        ")",
    ]
