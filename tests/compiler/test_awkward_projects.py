"""Any name, text and schema that a project may have still gives clean, right Python."""

import json
import math
import random

import pytest

from flowc.emit.symbols import RESERVED, TYPE_NAMES
from flowc_runtime import StartFlow
from flowc_runtime.spec.program import Program
from tests.support.linters import assert_clean, import_everything
from tests.support.projects import compile_unchecked, write_project

ODD = ["class", "None", "match", "type", "2fa", "a-b", "a_b", "A_B", "a_b_2", "größe"]
ODD += ["grösse", "ﬁle", "file", "名前", "名字", "_x", "__init__", "con", "x" * 300]
ODD += ["x2", "x10", "x02", "data", "endpoints", "slots", "self", "exec", "agent"]
NAMES = sorted({*ODD, *RESERVED, *TYPE_NAMES} - {"END"})
TEXTS = [
    '"""); raise SystemExit; ("""',
    "'''\\",
    "line\r\nbreaks\x0c\x85\u2028 # noqa",
    "\u202eright to left\u200b\x1b[31m\x00",
    "%s %(x)s $x \\N{DASH} \\u0041",
    "😀 日本語のテキスト " * 12,
    " padded " * 30,
]


def as_yaml(**sections):
    text = json.dumps(sections, indent=1).replace(r"\ud83d\ude00", "😀")
    return text.replace("NaN", ".nan").replace("Infinity", ".inf")


def awkward_project(root):
    def text(number):
        return TEXTS[number % len(TEXTS)]

    steps = [
        {
            "id": name,
            "set_slots": [{name: text(number)}],
            "next": [
                {"if": f'not slots.{name} or slots.{name} > 1 or slots.{name} = "x"', "then": "END"},
                {"else": NAMES[number + 1] if name != NAMES[-1] else "say 0"},
            ],
        }
        for number, name in enumerate(NAMES)
    ]  # fmt: skip
    steps += [{"id": f"say {n}", "action": f"utter_{n}"} for n in range(len(TEXTS))]
    outside = [
        {
            "call": name,
            "mcp_server": name,
            "mapping": {
                "input": [{"param": other, "slot": name} for other in ODD[:12]],
                "output": [
                    {"slot": name, "value": "result.content"},
                    {"slot": name, "value": "result.isError"},
                ],
            },
        }
        for name in ODD
    ]
    outside += [{"call": f"{name}-agent"} for name in ODD[:10]]
    flows = {
        name: {"description": text(n), "if": f"slots.{name}", "steps": [{"link": "main"}]}
        for n, name in enumerate(ODD)
    }
    flows["main"] = {"description": "d", "run_pattern_completed": False, "steps": steps}
    flows["main"]["persisted_slots"] = NAMES
    flows["outside"] = {"description": "d", "steps": outside}
    responses = {f"utter_{n}": [{"text": each}] for n, each in enumerate(TEXTS)}
    responses |= {f"utter_{x}": [{"text": "t", "condition": f"slots.{x}"}] for x in ODD}
    slots = {name: {"type": "text"} for name in NAMES}
    slots["ratio"] = {"type": "float", "initial_value": math.inf}
    equals = [{"type": "slot", "name": "ratio", "value": v} for v in (math.nan, [1])]
    responses["utter_ratio"] = [{"text": "t", "condition": equals}]
    slots["turn_"] = {"type": "categorical", "values": TEXTS}
    servers = [{"name": n, "url": "http://localhost:1", "type": "http"} for n in ODD]
    files = {
        "data/flows.yml": as_yaml(flows=flows),
        "domain.yml": as_yaml(slots=slots, responses=responses),
        "endpoints.yml": as_yaml(mcp_servers=servers),
    }
    for number, name in enumerate(ODD[:10]):
        files[f"sub_agents/{number}/config.yml"] = as_yaml(
            agent={"name": f"{name}-agent", "description": text(number)},
            connections={"mcp_servers": [{"name": name}]},
        )
    return write_project(root, files=files)


def random_schema(rng, depth=0):
    match rng.randrange(9 if depth < 3 else 4):
        case 0 | 1:
            return {"type": rng.choice(["string", "integer", "number", "boolean"])}
        case 2:
            return {"enum": rng.sample(["a", "b", "c" * 70, 1, None], rng.randrange(1, 4))}
        case 3:
            return rng.choice([{}, {"$ref": "#"}, {"type": "null"}, {"type": "object"}])
        case 4:
            return {"type": "array", "items": random_schema(rng, depth + 1)}
        case 5:
            return {"anyOf": [random_schema(rng, depth + 1), {"type": "null"}]}
        case 6:
            return {"oneOf": [random_schema(rng, depth + 1) for _ in range(2)]}
    return random_object(rng, depth + 1)


def random_object(rng, depth=0):
    keys = rng.sample(["a", "b", "c", "str", "class", "a b", "Any", "turn"], 3)
    return {
        "type": "object",
        "title": rng.choice(["Order", "Turn", "2 go", "", "None"]),
        "properties": {key: random_schema(rng, depth) for key in keys},
        "required": keys[: rng.randrange(4)],
    }


def random_path(rng, schema):
    path = ""
    while rng.random() < 0.9:
        schema = schema.get("anyOf", [schema])[0]
        if "items" in schema:
            path, schema = path + "[0]", schema["items"]
        elif "properties" in schema:
            key, schema = rng.choice(list(schema["properties"].items()))
            path += f"['{key}']"
    return f"result.structuredContent{path}"


def project_with_random_tools(root, seed):
    rng = random.Random(seed)
    slots = {kind: {"type": kind} for kind in ("text", "float", "bool", "list", "any")}
    slots["letter"] = {"type": "categorical", "values": ["a", "b"]}
    slots["mixed"] = {"type": "categorical", "values": ["a", 1]}
    tools, steps = {}, []
    for number in range(40):
        takes, gives = random_object(rng, 2), random_object(rng)
        tools[f"tool-{number}"] = {
            "description": rng.choice(TEXTS),
            "inputSchema": takes,
            "outputSchema": gives,
        }
        for _ in range(2):
            params = rng.sample([*takes["properties"], "extra"], 3)
            mapping = {
                "input": [{"param": p, "slot": rng.choice(list(slots))} for p in params],
                "output": [{"slot": slot, "value": random_path(rng, gives)} for slot in slots],
            }
            steps.append({"call": f"tool-{number}", "mcp_server": "s", "mapping": mapping})
    lock = {"version": 1, "agents": {}, "mcp_servers": {"s": {"tools": tools}}}
    server = {"name": "s", "url": "http://localhost:1", "type": "http"}
    files = {
        "data/flows.yml": as_yaml(flows={"calls": {"description": "d", "steps": steps}}),
        "domain.yml": as_yaml(slots=slots),
        "endpoints.yml": as_yaml(mcp_servers=[server]),
        "flowc.lock": json.dumps(lock),
    }
    return write_project(root, files=files)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    compile_unchecked(awkward_project(folder / "a"), folder / "out" / "names")
    compile_unchecked(project_with_random_tools(folder / "b", 0), folder / "out" / "typed")
    return folder / "out"


def test_the_linters_find_nothing(packages):
    assert "result.pick(" in (packages / "typed/flows/calls.py").read_text("utf-8")
    import_everything(packages / "typed")
    assert_clean(packages)


def test_names_stay_distinct(packages):
    program = Program(import_everything(packages / "names").__name__)
    assert [program.flow(name).id for name in ODD] == ODD
    assert [s.id for s in program.flow("main").steps.values()][: len(NAMES)] == NAMES
    paths = [str(p.relative_to(packages)) for p in packages.rglob("*.py")]
    assert all(path == path.lower() and path.isascii() for path in paths)


@pytest.mark.anyio
async def test_text_stays_data(packages):
    async with import_everything(packages / "names").assistant.open() as bot:
        reply = await bot.send("ada", commands=[StartFlow("main")])
    assert [message.text for message in reply.messages] == TEXTS
    expected = {name: TEXTS[n % len(TEXTS)] for n, name in enumerate(NAMES)}
    assert {name: reply.slots[name] for name in NAMES} == expected
    assert reply.slots.größe == expected["größe"]
    assert reply.slots.class_ == expected["class"]
