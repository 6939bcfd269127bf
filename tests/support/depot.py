"""A small domain with locked tools, for tests of what flows through slots."""

import jsonschema

from flowc.lock import Lock, Tool
from tests.support import tea_room
from tests.support.projects import build

TEXT, NUMBER, FLAG = {"type": "string"}, {"type": "number"}, {"type": "boolean"}


def record(optional=(), **fields):
    return {"type": "object", "properties": fields, "required": sorted(fields.keys() - {*optional})}


SENT = record(kind={"const": "sent"}, code=TEXT)
HELD = record(kind={"const": "held"}, why=TEXT)
TOOLS = {
    "track": {
        "inputSchema": record(),
        "outputSchema": record(
            ["note", "depot"],
            weight=NUMBER,
            due={"type": ["string", "null"]},
            note=TEXT,
            depot={**TEXT, "default": "Leeds"},
            stops={"type": "array", "items": record(town=TEXT, hour=NUMBER)},
            state={"oneOf": [SENT, HELD]},
            size={"enum": ["small", "large", "huge"]},
            boxes={"type": "integer", "minimum": 0, "maximum": 9},
            sender=record(["street"], town=TEXT, street=TEXT),
            receiver=record(town=TEXT, street=TEXT),
            insured=FLAG,
        ),
    },
    "ship": {
        "inputSchema": record(
            ["boxes", "label", "size", "address"],
            town=TEXT,
            boxes={"type": "integer", "minimum": 1, "maximum": 9},
            label={"type": "string", "pattern": r"^P-\d+$"},
            size={"enum": ["small", "large"]},
            address=record(town=TEXT, street=TEXT),
        ),
        "outputSchema": record(code=TEXT),
    },
}
TOOLS["probe"] = TOOLS["track"]  # for the steps that handle an error
FILES = {
    "endpoints.yml": "mcp_servers: [{name: depot, url: 'http://localhost/mcp'}]",
    "flowc.lock": Lock({"depot": {name: Tool(name, it) for name, it in TOOLS.items()}}).text(),
    "pyproject.toml": "[tool.flowc]\nignore = ['correction-past-call', 'confirmation-skipped']",
}
DOMAIN = """
slots:
  town: {type: text}
  label: {type: text}
  boxes: {type: float}
  rush: {type: bool}
  sure: {type: bool}
  way: {type: categorical, values: [road, rail]}
  home: {type: text, initial_value: York}
  kind: {type: text, mappings: [{type: controlled}]}
  flag: {type: bool, mappings: [{type: controlled}]}
  data: {type: any, mappings: [{type: controlled}]}
responses:
  utter_ask_town: [{text: Town}]
  utter_ask_label: [{text: Label}]
  utter_ask_boxes: [{text: Boxes}]
  utter_ask_rush: [{text: Rush}]
  utter_ask_sure: [{text: Sure}]
  utter_ask_way: [{text: Way}]
  utter_town: [{text: "To {town}"}]
  utter_ok: [{text: Fine}]
"""


def track(**outputs):
    """A step. A value that does not start with `result` is a path inside the data."""
    paths = (
        v if v.startswith("result") else f"result.structuredContent.{v}" for v in outputs.values()
    )
    mapped = ", ".join(f'{{slot: {s}, value: "{p}"}}' for s, p in zip(outputs, paths, strict=True))
    return f"- {{call: track, mcp_server: depot, mapping: {{input: [], output: [{mapped}]}}}}\n"


def ship(town="home", **inputs):
    given = ", ".join(f"{{param: {p}, slot: {s}}}" for p, s in {"town": town, **inputs}.items())
    return f"- {{call: ship, mcp_server: depot, mapping: {{input: [{given}], output: []}}}}\n"


def when(condition, steps, otherwise="- action: utter_ok\n"):
    """A choice between two lists of one-line steps, after which the flow goes on."""

    def inline(lines):
        *first, last = (
            line[2:].removeprefix("{").removesuffix("}") if line[2] == "{" else line[2:]
            for line in lines.splitlines()
        )
        return ", ".join(f"{{{step}}}" for step in (*first, f"{last}, next: {join}"))

    join = f"after_{abs(hash((condition, steps, otherwise)))}"
    choice = f'{{if: "{condition}", then: [{inline(steps)}]}}, {{else: [{inline(otherwise)}]}}'
    return f"- {{noop: true, next: [{choice}]}}\n- {{id: {join}, action: utter_ok}}\n"


def analysed(tmp_path, *flows, more="", files=None):
    """`more` goes after the responses. Steps alone stand for a flow named `main`."""
    flows = [tea_room.flow("main", each) if each.startswith("-") else each for each in flows]
    return tea_room.analysed(tmp_path, *flows, domain=DOMAIN + more, files=FILES | (files or {}))


def built(tmp_path, *flows, more="", files=None):
    flows = [tea_room.flow("main", each) if each.startswith("-") else each for each in flows]
    return build(tmp_path, f"{DOMAIN}{more}\nflows:\n{''.join(flows)}", FILES | (files or {}))


class Depot:
    """The tools. Like a real server, it answers arguments that break the schema with an error."""

    def __init__(self, answer=lambda tool: {"structuredContent": {"code": "C"}}):
        self.answer, self.calls = answer, []

    async def call(self, tool, arguments, **_):
        self.calls.append(arguments)
        if not jsonschema.Draft202012Validator(TOOLS[tool]["inputSchema"]).is_valid(arguments):
            return {"content": [{"type": "text", "text": f"bad: {arguments}"}], "isError": True}
        return {"content": [], **self.answer(tool)}

    async def close(self):
        pass
