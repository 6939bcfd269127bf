"""Edits to a project's flows: some change what it does, and some only how it is written.

It reads the YAML by itself, and asks the compiler nothing.
"""

import copy
import itertools
import re
from typing import NamedTuple

import yaml

CHANGES = ("bound", "swapped branch", "dropped step", "doubled step", "swapped parameter")
REWRITES = ("moved files", "nested steps to ids", "negated condition", "added ids")
_BOUND = r"(<=|>=|<|>)(\s*)(\d+(?:\.\d+)?)"


class Edit(NamedTuple):
    kind: str
    flow: str
    where: str
    files: dict  # new texts by relative path; an empty one stands for a file that is gone

    def __str__(self):
        return f"{self.kind}: {self.flow}: {self.where}"


class _Loader(yaml.CSafeLoader):
    """YAML 1.2's booleans: `yes` is a word."""


_Loader.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def edits(root):
    """Every edit of every kind, in the order of the files."""
    paths = sorted(p for p in root.glob("data/**/*") if p.suffix in (".yml", ".yaml"))
    documents = {
        path.relative_to(root).as_posix(): yaml.load(path.read_text("utf-8-sig"), _Loader)
        for path in paths
    }
    documents = {f: d for f, d in documents.items() if isinstance(d, dict) and d.get("flows")}
    moved = {file: "" for file in documents}
    for number, document in enumerate(reversed(documents.values())):
        moved[f"data/moved/{number}.yml"] = _text(document)
    yield Edit("moved files", "", "all", moved)
    for file, document in documents.items():
        for flow, body in document["flows"].items():
            for number, (kind, _) in enumerate(_possible(body)):
                changed = copy.deepcopy(document)
                _, apply = next(itertools.islice(_possible(changed["flows"][flow]), number, None))
                yield Edit(kind, flow, apply(), {file: _text(changed)})


def _text(document):
    return yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True)


def _lists(steps):
    yield steps
    for step in steps:
        for branch in _branches(step):
            for key in ("then", "else"):
                if isinstance(branch.get(key), list):
                    yield from _lists(branch[key])


def _branches(step):
    ways = step.get("next")
    is_choice = isinstance(ways, list) and all("if" in it or "else" in it for it in ways)
    return ways if is_choice else []


def _name(step):
    return next(
        (f"{key} {step[key]}" for key in ("action", "collect", "call", "set_slots") if key in step),
        "noop",
    )


def _possible(flow):
    """Each edit's kind, and a function that makes it and says where."""
    lists = list(_lists(flow["steps"]))
    for steps in lists:
        for at, step in enumerate(steps):
            yield from _of_step(steps, at, step)
            yield from _of_conditions(step)
    if any(nested[-1].get("next") or "link" in nested[-1] for nested in lists[1:]):
        yield "nested steps to ids", lambda: _flatten(flow)
    yield "added ids", lambda: _add_ids(lists)


def _of_step(steps, at, step):
    def drop():
        steps[at] = {"noop": True} | {key: step[key] for key in ("id", "next") if key in step}
        if "next" not in step:
            steps[at]["next"] = [{"if": "false", "then": "END"}]
            if "id" not in step and steps[1:]:
                del steps[at]
        return _name(step)

    def double():
        steps.insert(at, {key: value for key, value in step.items() if key != "next"})
        step.pop("id", None)
        return _name(step)

    def swap_parameters():
        first, second = step["mapping"]["input"][:2]
        first["slot"], second["slot"] = second["slot"], first["slot"]
        return _name(step)

    if _name(step) != "noop":
        yield "dropped step", drop
    # Asking again for a slot that is filled, or setting it again, changes nothing.
    if "action" in step or "mcp_server" in step or step.get("ask_before_filling"):
        yield "doubled step", double
    inputs = (step.get("mapping") or {}).get("input") or []
    if len({it["slot"] for it in inputs[:2]}) == 2:
        yield "swapped parameter", swap_parameters


def _of_conditions(step):
    branches = _branches(step)

    def swap(one, other):
        a, b = ("then" if "if" in it else "else" for it in (one, other))
        one[a], other[b] = other[b], one[a]
        return f"after {_name(step)}, {one['if']}"

    def negate():
        branches[-2]["if"] = f"not ({branches[-2]['if']})"
        return swap(*branches[-2:])

    def shift(rule, replacement):
        rule["if"] = re.sub(_BOUND, replacement, rule["if"], count=1)
        return rule["if"]

    for one, other in itertools.pairwise(branches):
        if one["then"] != other.get("then", other.get("else")):
            yield "swapped branch", lambda one=one, other=other: swap(one, other)
    if branches[1:] and "else" in branches[-1]:
        yield "negated condition", negate
    strictness = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
    for rule in (*branches, *step.get("rejections", ())):
        if re.search(_BOUND, str(rule.get("if"))):
            yield "bound", lambda r=rule: shift(r, lambda m: strictness[m[1]] + m[2] + m[3])
            yield "bound", lambda r=rule: shift(r, lambda m: f"{m[1]}{m[2]}{float(m[3]) + 1:g}")


def _flatten(flow):
    """Nested lists that say where they go next move to the end of the flow."""
    steps, numbers = flow["steps"], itertools.count(1)
    if "link" not in steps[-1]:
        steps[-1].setdefault("next", "END")
        if _branches(steps[-1]) and "else" not in steps[-1]["next"][-1]:
            steps[-1]["next"].append({"else": "END"})
    last = len(steps)
    for step in steps[:last]:
        for branch in _branches(step):
            for key in ("then", "else"):
                nested = branch.get(key)
                if isinstance(nested, list) and (
                    "link" in nested[-1] or isinstance(nested[-1].get("next"), str)
                ):
                    branch[key] = nested[0].setdefault("id", f"block_{next(numbers)}")
                    steps += nested
    return f"{len(steps) - last} steps"


def _add_ids(lists):
    steps = [step for steps in lists for step in steps]
    for number, step in enumerate(steps):
        step.setdefault("id", f"step_{number}")
    return f"{len(steps)} steps"
