"""Random projects that are clean under `--strict` never fail on a name, a type or a shape.

Each project starts out careless. The steps that flowc warns about are taken out until it is
clean, so that what is left lies as near to a mistake as the checks allow.

    python -m tests.e2e.test_strict_projects 500
"""

import asyncio
import json
import random
import sys
import tempfile
from itertools import product
from pathlib import Path

import jsonschema
import pytest

from flowc.analysis import analyse
from flowc.facts.slots import SlotFacts
from flowc.load import ProjectPaths
from flowc_runtime import CancelFlow, SetSlot, StartFlow
from tests.support.depot import DOMAIN, FILES, TOOLS, Depot
from tests.support.projects import load, write_project

FLOWS = ("one", "two", "three")
KINDS = [*["collect", "say"] * 5, *["track", "ship"] * 3, "set", "set", "call"]
ANSWERS = {
    "town": ["Ely", "Hull"],
    "label": ["P-1", "pear", "small"],
    "boxes": [1, 4, 2.5, 0, 50],
    "rush": [True, False],
    "sure": [True, False],
    "way": ["road", "rail"],
}
CONSTANTS = ANSWERS | {"kind": ["sent", "large"], "flag": [True, False], "data": [{"town": "Ely"}]}
OUTPUTS = {
    "town": [
        "due",
        "note",
        "stops[0].town",
        "state.code",
        "state.why",
        "receiver.town",
        "due or 'soon'",
    ],
    "boxes": ["boxes", "weight", "stops[0].hour"],
    "kind": ["state.kind", "size"],
    "flag": ["insured", None],
    "data": ["", "sender", "receiver", "state", "stops"],
}
INPUTS = {"boxes": ["boxes"], "size": ["kind", "label"], "label": ["label"], "address": ["data"]}
TESTS = [
    *("slots.town", "slots.town is null", "slots.boxes > 0", "slots.boxes > 9", "slots.label"),
    *("slots.rush", "slots.sure is true", "slots.flag", "slots.way = 'road'", "slots.data"),
    *("slots.kind = 'sent'", "slots.kind != 'huge'", "slots.data.due", "slots.data.kind = 'held'"),
]
TEMPLATES = [
    *("{{ data.due }}", "{{ data.why }}", "{{ data.receiver.town }}", "{{ boxes + 1 }}"),
    *("{% if data.due %}{{ data.due }}{% endif %}", "{% if rush %}{{ town }}{% endif %}"),
    *("{% for stop in data %}{{ stop.town }}{% endfor %}", "{{ town | default('x') }}"),
]
RESPONSES = {f"utter_{slot}_is": {"text": f"It is {{{slot}}}"} for slot in CONSTANTS} | {
    f"utter_t{n}": {"text": f"It is {text}", "metadata": {"template": "jinja"}}
    for n, text in enumerate(TEMPLATES)
}
EVERYTHING = DOMAIN + "".join(f"  {name}: [{json.dumps(it)}]\n" for name, it in RESPONSES.items())


def random_step(chance, later_flows):
    pick = chance.choice
    match pick(KINDS):
        case "collect":
            slot = pick([*ANSWERS])
            return {"collect": slot, "ask_before_filling": slot == "sure"}
        case "set":
            slots = chance.sample([*CONSTANTS], pick([1, 2]))
            return {"set_slots": [{slot: pick([None, *CONSTANTS[slot] * 2])} for slot in slots]}
        case "track":
            paths = {
                slot: pick(OUTPUTS[slot]) for slot in chance.sample([*OUTPUTS], pick([1, 2, 3]))
            }
            output = [
                {
                    "slot": slot,
                    "value": "result.isError"
                    if path is None
                    else f"result.structuredContent.{path}".rstrip("."),
                }
                for slot, path in paths.items()
            ]
            return {
                "call": "probe" if None in paths.values() else "track",
                "mcp_server": "depot",
                "mapping": {"input": [], "output": output},
            }
        case "ship":
            param = pick([*INPUTS])
            given = [
                {"param": "town", "slot": pick(["town", "home"])},
                {"param": param, "slot": pick(INPUTS[param])},
            ]
            return {
                "call": "ship",
                "mcp_server": "depot",
                "mapping": {"input": given, "output": []},
            }
        case "call" if later_flows:
            return {"call": pick(later_flows)}
    return {"action": pick([*RESPONSES])}


def random_flow(chance, later_flows):
    """Steps that each go on to a later one, by a random test."""
    length = chance.randint(4, 9)
    steps = [{"id": f"s{n}", **random_step(chance, later_flows)} for n in range(length)]
    ids = [*(step["id"] for step in steps), "END"]
    for n, step in enumerate(steps):
        if chance.random() < 0.4:
            tests = chance.sample(TESTS, chance.choice([1, 1, 2]))
            test = chance.choice([" and ", " or "]).join(tests)
            ways = chance.sample([ids[n + 1], chance.choice(ids[n + 1 :])], 2)
            step["next"] = [{"if": test, "then": ways[0]}, {"else": ways[1]}]
    if later_flows and chance.random() < 0.3:
        steps.append({"id": "on", "link": chance.choice(later_flows)})
    persisted = [slot for slot in ANSWERS if chance.random() < 0.2]
    return {
        "steps": steps,
        "persisted_slots": persisted,
        "if": chance.choice([True] * 3 + [False, "slots.town"]),
    }


def clean_project(seed, root):
    """Writes it, a step a line. Gives the number of steps that had to go."""
    chance = random.Random(seed)
    flows = {name: random_flow(chance, FLOWS[n + 1 :]) for n, name in enumerate(FLOWS)}
    flows["one"]["if"] = True
    style = [
        "needless-persistence",
        "misplaced-link",
        "branch-falls-through",
        "correction-past-call",
    ]
    style += [
        "confirmation-skipped",
        "flow-never-starts",
        "unreachable-step",
        "constant-condition",
        "shadowed-branch",
    ]
    files = FILES | {"pyproject.toml": f"[tool.flowc]\nignore = {style}", "domain.yml": EVERYTHING}
    for removed in range(200):
        lines = [("flows:", None)]
        for name, flow in flows.items():
            lines += [(f"  {name}:", None), ("    description: random", None)]
            lines += [
                (f"    {key}: {json.dumps(flow[key])}", flow) for key in ("if", "persisted_slots")
            ]
            lines += [("    steps:", None), *((f"    - {json.dumps(s)}", s) for s in flow["steps"])]
        write_project(root, files=files | {"data/flows.yml": "\n".join(line for line, _ in lines)})
        if not (found := analyse(ProjectPaths(root)).diagnostics):
            return removed
        spans = (span for it in found[:1] for span in (it.span, *(note.span for note in it.notes)))
        span = next(
            span for span in spans if span.file == "data/flows.yml" and lines[span.line - 1][1]
        )
        text, culprit = lines[span.line - 1]
        if "steps" in culprit:
            culprit["if"] = True
        elif "next" in culprit and span.column > text.index('"next"'):
            del culprit["next"]
        else:
            kept = {key: culprit[key] for key in ("id", "next") if key in culprit}
            culprit.clear()
            culprit.update({"id": kept.pop("id"), "action": "utter_ok", **kept})
    raise AssertionError(f"project {seed} does not come clean")


def example(chance, schema):
    """A random value that fits."""
    if "oneOf" in schema:
        return example(chance, chance.choice(schema["oneOf"]))
    if "const" in schema or "enum" in schema:
        return chance.choice(schema.get("enum") or [schema["const"]])
    kind = schema["type"] if isinstance(schema["type"], str) else chance.choice(schema["type"])
    if kind == "object":
        present = (
            k
            for k, it in schema["properties"].items()
            if k in schema["required"] or "default" in it or chance.random() < 0.5
        )
        return {key: example(chance, schema["properties"][key]) for key in present}
    if kind == "array":
        return [example(chance, schema["items"]) for _ in range(chance.choice([0, 1, 2]))]
    values = {
        "string": ["Ely", ""],
        "number": [1.5, 3],
        "integer": [0, 9],
        "boolean": [True, False],
    }
    return chance.choice(values.get(kind, [None]))


class Model:
    """Gives its commands as a model does, so that the engine limits what they may set."""

    async def understand(self, turn):
        return self.commands


async def play(assistant, seed, conversations=12, turns=12):
    chance = random.Random(seed)

    def answer(tool):
        if tool == "probe" and chance.random() < 0.4:
            return {"isError": True}
        data = example(chance, TOOLS[tool]["outputSchema"])
        jsonschema.Draft202012Validator(TOOLS[tool]["outputSchema"]).validate(data)
        return {"structuredContent": data}

    model = Model()
    async with assistant.open(tools={"depot": Depot(answer)}, understanding=model, seed=0) as bot:
        for conversation in range(conversations):
            log, asked = [], None
            for _ in range(turns):
                commands = []
                if asked in ANSWERS and chance.random() < 0.8:
                    commands.append(SetSlot(asked, chance.choice(ANSWERS[asked])))
                if not commands or chance.random() < 0.2:
                    slot = chance.choice([*ANSWERS])
                    change = SetSlot(slot, chance.choice([None, *ANSWERS[slot]]))
                    commands.append(
                        chance.choice([*map(StartFlow, FLOWS), change, change, CancelFlow()])
                    )
                model.commands = commands
                reply = await bot.send(str(conversation), "hello")
                log.append((commands, [message.text for message in reply.messages]))
                errors = [event["message"] for event in reply.events if event["event"] == "error"]
                assert not errors, (seed, errors, log)
                for message in reply.messages:
                    assert message.response != "utter_internal_error_rasa", (seed, log)
                    assert "None" not in message.text or message.response in (
                        "utter_data_is",
                        "utter_corrected_previous_input",
                    ), (seed, log)
                    asked = (message.response or "").removeprefix("utter_ask_")
    return conversations * turns


async def try_project(seed, folder):
    removed = clean_project(seed, folder / "project")
    return removed, await play(load(folder / "project", folder / "compiled"), seed)


@pytest.mark.anyio
@pytest.mark.parametrize("seed", range(12))
async def test_a_clean_project_never_fails_or_shows_none(seed, tmp_path):
    await try_project(seed, tmp_path)


def test_the_shortcut_for_answers_agrees_with_the_whole_analysis(tmp_path):
    agreed = 0
    for seed in range(12):
        chance = random.Random(seed)
        flows = {name: random_flow(chance, FLOWS[n + 1 :]) for n, name in enumerate(FLOWS)}
        data = json.dumps({"flows": {k: {"description": "d", **v} for k, v in flows.items()}})
        root = write_project(
            tmp_path, files=FILES | {"domain.yml": EVERYTHING, "data/flows.yml": data}
        )
        project = analyse(ProjectPaths(root)).project
        facts = SlotFacts(project)
        for (flow, step), slot in product(project.own_steps(), project.slots):
            if facts.is_answered(place := (flow.id.text, step.name), slot):
                origins = [value.origin for value in facts.before(place, slot)]
                assert all(origin and origin.how == "answer" for origin in origins)
                agreed += bool(origins)
    assert agreed > 20


if __name__ == "__main__":
    counts = []
    for seed in range(*map(int, sys.argv[1:])):
        with tempfile.TemporaryDirectory() as scratch:
            counts.append(asyncio.run(try_project(seed, Path(scratch))))
    removed, turns = map(sum, zip(*counts, strict=True))
    print(f"{len(counts)} projects, {removed} mistakes taken out, {turns} turns, no failure")
