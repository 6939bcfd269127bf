"""Mutates a project as an author might by mistake.

It reads the YAML with PyYAML and knows the format by itself. If it asked the compiler
where the names are, a name that the compiler overlooks would never be tried.
"""

import json
import random
import re
from collections import defaultdict
from string import ascii_lowercase
from typing import NamedTuple

import yaml

NAME, DEFINITION, SLOT_TYPE, SHAPE, DROPPED_KEY, MISSPELT_KEY = KINDS = (
    "name, where it is used",
    "name, where it is defined",
    "type of a slot",
    "list in place of a value",
    "dropped key",
    "misspelt key",
)
_FILES = "data/**/*", "domain/**/*", "domain.*", "config.*", "endpoints.*", "config/config.*"
_FILES += ("guarantees.*",)
_SECTIONS = [
    "flows",
    "slots",
    "responses",
    "actions",
    "mcp_servers",
    "model_groups",
    "pipeline",
    "nlg",
    "agent",
    "configuration",
    "connections",
    "guarantees",
]
# Paths of keys, with `-` for an item of a list.
_STEP = r"flows/[^/]+/steps/-(/next/-(/(then|else)/-)?)*"
_USES = re.compile(
    rf"""{_STEP}/(collect|action|utter|call|link|mcp_server|next|next/-/(then|else))
    |{_STEP}/(rejections/-/utter|mapping/(input|output)/-/slot)
    |flows/[^/]+/(persisted_slots/-|nlu_trigger/-/intent(/name)?)
    |slots/[^/]+/validation/(refill_utter|rejections/-/utter)
    |slots/[^/]+/mappings/-/(action|run_action_every_turn|conditions/-/active_flow)
    |responses/[^/]+/-/condition/-/name
    |mcp_servers/-/meta_map/from_slots/-/slot
    |connections/mcp_servers/-/name
    |guarantees/[^/]+/(before|after|confirmed/(by|values/-))
    |(pipeline/-|nlg|configuration)/llm/model_group""",
    re.VERBOSE,
)
_LOCKED_USES = re.compile(
    rf"{_STEP}/mapping/input/-/param|connections/mcp_servers/-/(in|ex)clude_tools/-"
)
_CONDITIONS = re.compile(r"(flows|slots)/.+/if|flows/.+/exit_if/-|responses/[^/]+/-/condition")
_MESSAGES = re.compile(r"responses/[^/]+/-/(text|translation/[^/]+|buttons/-/\w+)")
_SLOTS_IN_MESSAGES = (
    r"(?<!\{)\{(\w+)\}",
    r"(?:/SetSlots\(|, ?)(\w+)(?==)",
    r"(?:\{\{|\{% *(?:el)?if) *(?:slots\.)?(\w+)",
)
_DEFINING_VALUES = re.compile(
    rf"{_STEP}/id|actions/-|mcp_servers/-/name|model_groups/-/id|agent/name"
)
_FREE_FORM = re.compile(r"/(custom|attachment|initial_value|translation|set_slots)\b")
_SLOT_TYPES = "text", "bool", "float", "list"


class Mutation(NamedTuple):
    kind: str
    file: str
    line: int
    column: int
    start: int
    end: int
    old: str
    new: str

    def __str__(self):
        return f"{self.file}:{self.line}: {self.kind}: {self.old[:40]!r} -> {self.new!r}"


class Mutator:
    def __init__(self, root, seed):
        self._chance = random.Random(seed)
        self.without_misspelling = 0  # words of which every misspelling is near another word
        paths = [p for glob in _FILES for p in root.glob(glob)]
        self.texts = {
            path.relative_to(root).as_posix(): path.read_bytes().decode("utf-8-sig")
            for path in sorted([*paths, *root.glob("sub_agents/*/config.*")])
            if path.suffix in (".yml", ".yaml")
        }
        self._entries = [
            (file, *entry)
            for file, text in self.texts.items()
            for document in yaml.compose_all(text, yaml.CBaseLoader)
            for entry in _walk(document, "", set())
            if entry[0].partition("/")[0] in _SECTIONS
        ]
        self._slots = {
            key.value for _, path, key, *_ in self._entries if re.fullmatch("slots/[^/]+", path)
        }
        self._choices = defaultdict(set)  # of each categorical slot
        for _, path, _, value, _ in self._entries:
            if found := re.fullmatch("slots/([^/]+)/values/-", path):
                self._choices[found[1]].add(value.value)
        self._words = set(re.findall(r"[\w-]+", " ".join(self.texts.values()).lower()))
        lock = root / "flowc.lock"
        self._locked = lock.exists() and json.loads(lock.read_text())["mcp_servers"]

    def all(self):
        return [mutation for entry in self._entries for mutation in self._at(*entry) if mutation]

    def text_with(self, mutation):
        text = self.texts[mutation.file]
        return text[: mutation.start] + mutation.new + text[mutation.end :]

    def _at(self, file, path, key, value, parent):
        def misspelt(kind, node, pattern=r"^['\"]?([\w-]+)['\"]?$", among=None):
            start = node.start_mark.index
            raw = self.texts[file][start : node.end_mark.index]
            for found in re.finditer(pattern, raw):
                if among is None or found[1] in among:
                    new = self._misspelling(found[1])
                    self.without_misspelling += new is None
                    yield new and self._mutation(
                        kind, file, start + found.start(1), start + found.end(1), new
                    )

        if re.fullmatch(r"(flows|slots|responses)/[^/]+", path):
            yield from misspelt(DEFINITION, key)
        elif re.fullmatch(rf"{_STEP}/set_slots/-/[^/]+", path):
            yield from misspelt(NAME, key)
        elif key and not _FREE_FORM.search(path.rpartition("/")[0]):
            yield from misspelt(MISSPELT_KEY, key)
            yield self._mutation(DROPPED_KEY, file, *_extent(key, parent), "")
        if not isinstance(value, yaml.ScalarNode):
            return
        start, end = value.start_mark.index, value.end_mark.index
        if key and value.value and value.style not in ("|", ">") and not _FREE_FORM.search(path):
            yield self._mutation(SHAPE, file, start, end, f"[{json.dumps(value.value)}]")
        if re.fullmatch("slots/[^/]+/type", path):
            other = self._chance.choice([t for t in _SLOT_TYPES if t != value.value])
            yield self._mutation(SLOT_TYPE, file, start, end, other)
        elif _DEFINING_VALUES.fullmatch(path):
            yield from misspelt(DEFINITION, value)
        elif path.endswith("/next") and {"if", "else"} & {k.value for k, _ in parent.value}:
            return  # a branch has no such key, and is told so already
        elif _USES.fullmatch(path) or (self._locked and _LOCKED_USES.fullmatch(path)):
            # Without a lock, nothing says which tools exist.
            is_tool = path.endswith("/call") and any(
                k.value == "mcp_server" for k, _ in parent.value
            )
            if self._locked or not is_tool:
                yield from misspelt(NAME, value)
        elif _CONDITIONS.fullmatch(path):
            yield from misspelt(NAME, value, r"\b(?:slots|context)\.([\w-]+)")
            for slot, values in self._choices.items():
                compared = rf"""slots\.{re.escape(slot)} +(?:[=!]?=|is(?: not)?) +['"]+(\w+)['"]"""
                yield from misspelt(NAME, value, compared, values)
        elif _MESSAGES.fullmatch(path):
            for pattern in _SLOTS_IN_MESSAGES:
                yield from misspelt(NAME, value, pattern, self._slots)
            for slot, values in self._choices.items():
                yield from misspelt(NAME, value, rf"[(, ]{re.escape(slot)}=(\w+)[,)]", values)
        elif self._locked and re.fullmatch(rf"{_STEP}/mapping/output/-/value", path):
            yield from misspelt(NAME, value, r"(\w+)")

    def _mutation(self, kind, file, start, end, new):
        text = self.texts[file]
        line = text.count("\n", 0, start) + 1
        column = start - text.rfind("\n", 0, start)
        return Mutation(kind, file, line, column, start, end, text[start:end], new)

    def _misspelling(self, name):
        """One keystroke from `name`, and from no other word of the project."""
        options = sorted(_keystrokes(name, self._chance.choice(ascii_lowercase)))
        self._chance.shuffle(options)
        for option in options:
            folded = option.lower()
            near = _keystrokes(folded, ascii_lowercase + "0123456789_-") | {folded}
            if option[:1].isalpha() and near & self._words <= {name.lower()}:
                return option
        return None


def _keystrokes(name, letters):
    """`name` with a letter dropped, swapped with the next, replaced or added."""
    cuts = [(name[:i], name[i:]) for i in range(len(name) + 1)]
    return {
        *(a + b[1:] for a, b in cuts),
        *(a + b[1:2] + b[:1] + b[2:] for a, b in cuts),
        *(a + letter + b[skip:] for a, b in cuts for letter in letters for skip in (0, 1)),
    } - {name}


def _walk(node, path, seen):
    """Each value with its path, key and parent. An alias does not count again."""
    if isinstance(node, yaml.MappingNode):
        children = [(key.value.replace("/", "_"), key, value) for key, value in node.value]
    else:
        children = [("-", None, item) for item in node.value if not isinstance(item, str)]
    for name, key, value in children:
        if id(value) not in seen:
            seen.add(id(value))
            yield path + name, key, value, node
            yield from _walk(value, f"{path}{name}/", seen)


def _extent(key, mapping):
    """From a key to the next one, or else to the end of its value."""
    keys = [each for each, _ in mapping.value]
    if key is not keys[-1]:
        return key.start_mark.index, keys[keys.index(key) + 1].start_mark.index
    last = mapping
    while not isinstance(last, yaml.ScalarNode) and (last is mapping or not last.flow_style):
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    end = last.end_mark.index - (getattr(last, "style", None) in ("|", ">"))
    return key.start_mark.index, max(end, key.end_mark.index + 1)
