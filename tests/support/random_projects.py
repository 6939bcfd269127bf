"""Small random assistants that pay, each written as a careful author would.

    project = random_project(seed)
    assistant = build(tmp_path, files=project.files)
    later = build(tmp_path / "later", files=project.edited(seed).files)

Flows share their slots, call and link to each other, and loop. Every payment follows a question
that shows its values, and no step of the flow's own changes them in between. So whatever is paid
unconfirmed, twice or past a limit is the engine's fault.

What is said names its cause, for a user to read:

    BEGIN <flow>      ASK <slot>      CONFIRM <name> <slot> amount=<value> payee=<value>
"""

import copy
import random
from dataclasses import dataclass, field

import yaml

LIMIT = 100
VALUES = {
    "amount": [10, 50, 100, 101, 900],
    "price": [10, 50, 200],  # controlled: tools, actions and the application set it
    "payee": ["ann", "bob", "eve"],
    "note": ["rent", "gift"],
    "email": ["home", "work"],
}
YES_SLOTS = ("ok", "sure")

_SAY = {"action": "utter_aside"}
_PATTERNS = {
    "pattern_correction": [
        [
            {"collect": "confirm_correction", "ask_before_filling": True},
            {"noop": True, "if": "slots.confirm_correction"},
            {"action": "action_correct_flow_slot"},
            _SAY,
        ],
        [{"action": "action_correct_flow_slot"}, _SAY],
        [_SAY],
    ],
    "pattern_collect_information": [
        [
            {"id": "check", "action": "action_run_slot_rejections"},
            {"noop": True, "if": "slots.{{context.collect}} is null", "else": "END"},
            {"action": "{{context.utter}}"},
            {"action": "action_listen", "next": "check"},
        ]
    ],
    "pattern_continue_interrupted": [[_SAY]],
    "pattern_cancel_flow": [
        [
            {"collect": "leave", "ask_before_filling": True, "if": "slots.leave"},
            {"action": "action_cancel_flow"},
            _SAY,
        ],
        [_SAY],
    ],
    "pattern_code_change": [[_SAY]],
    "pattern_internal_error": [[_SAY]],
    "pattern_completed": [[{"collect": "leave", "ask_before_filling": True}, _SAY]],
    "pattern_chitchat": [[{"call": "quote", "writes": "price"}, _SAY]],
}


@dataclass
class Payment:
    """One step with an effect, and what its author meant to hold whenever it runs."""

    name: str  # of the action, or of the tool that the flow or its agent calls
    kind: str  # "tool", "action" or "agent"
    values: list  # the slots that it acts on; each of its confirmations shows them
    confirmations: list = field(default_factory=list)  # by name
    limited: list = field(default_factory=list)  # the values that may not exceed LIMIT


@dataclass
class Flow:
    """A step is its YAML. With an `if`, the steps after it run only when that holds."""

    steps: list
    options: dict = field(default_factory=dict)


@dataclass
class Project:
    flows: dict = field(default_factory=dict)
    payments: dict = field(default_factory=dict)
    responses: dict = field(default_factory=dict)
    slots: dict = field(default_factory=dict)
    unrepeatable: list = field(default_factory=list)

    @property
    def startable(self):
        return [
            name
            for name, flow in self.flows.items()
            if "if" not in flow.options and not name.startswith("pattern_")
        ]

    @property
    def agents(self):
        return [f"agent_{p.name}" for p in self.payments.values() if p.kind == "agent"]

    def owner(self, confirmation):
        """The flow of which each run asks anew; None if two runs of it may be in progress."""
        if "pattern_cancel_flow" in self.flows:  # it may keep the run that was to make way
            return None
        asking = f"utter_{confirmation}"
        asks = (n for n, f in self.flows.items() if asking in (s.get("utter") for s in f.steps))
        if (flow := next(asks, None)) is None:  # the other build's words, repeated
            return None
        while callers := [
            name for name, f in self.flows.items() for s in f.steps if s.get("call") == flow
        ]:
            if len(callers) > 1 or flow in self.startable:
                return None
            (flow,) = callers
        return flow

    def edited(self, seed):
        """A later build: questions have moved, come or gone, and so may a confirmation."""
        later, rng = copy.deepcopy(self), random.Random(seed)
        for flow in map(later.flows.get, later.startable):
            steps = flow.steps
            last = len(steps) - ("link" in steps[-1] or "next" in steps[-1])
            asides = [at for at in range(2, last) if steps[at].get("collect") in ("note", "email")]
            roll = rng.random()
            if roll < 0.6 and asides:
                # Not across a limit: a conversation goes on past any step that is no confirmation.
                start = rng.choice(asides)
                limits = [at for at, step in enumerate(steps) if "limits" in step]
                low = max((at + 1 for at in limits if at < start), default=2)
                high = min((at for at in limits if at > start), default=last)
                steps.insert(rng.randint(low, high - 1), steps.pop(start))
            elif roll < 0.7 and asides:
                del steps[rng.choice(asides)]
            elif roll < 0.8:
                steps.insert(rng.randint(2, last), {"collect": rng.choice(["note", "email"])})
            elif paying := [at for at, step in enumerate(steps) if "pays" in step]:
                at = rng.choice(paying)
                payment = later.payments[steps[at]["pays"]]
                while steps[at - 1].get("collect") in ("note", "email"):
                    at -= 1
                steps.insert(at, _Author(later, rng).confirmation(payment))
        return later

    def outline(self, names):
        """These flows, those that they lead to and the patterns, a step a line."""
        names = [*dict.fromkeys(names), *(n for n in self.flows if n.startswith("pattern_"))]
        lines = []
        for name in names:
            flow = self.flows[name]
            onwards = (step.get("call") or step.get("link") for step in flow.steps)
            names += [n for n in dict.fromkeys(onwards) if n in self.flows and n not in names]
            lines.append(f"{name}: {flow.options or ''}")
            lines += [f"  - {_dump(step, flow=True).strip()[1:-1]}" for step in flow.steps]
        return "\n".join(lines)

    @property
    def files(self):
        """By path, for `projects.build` or `projects.write_project`."""
        paying = [p.name for p in self.payments.values() if p.kind == "action"]
        flows = {name: _flow_yaml(name, flow, self.payments) for name, flow in self.flows.items()}
        files = {
            "data/flows.yml": {"flows": flows},
            "domain.yml": {
                "slots": self.slots,
                "responses": self.responses,
                "actions": ["log", "look_up_price", *paying],
            },
            "endpoints.yml": {
                "mcp_servers": [{"name": "bank", "url": "https://bank.example/mcp"}],
                "action_endpoint": {"actions_module": "actions"},
            },
        }
        texts = {
            "pyproject.toml": '[tool.flowc]\nrepeatable-tools = ["quote"]\n'
            + (f"unrepeatable-actions = {self.unrepeatable}\n" if self.unrepeatable else ""),
            "actions.py": "async def look_up_price(turn):\n    turn.slots.price = 50\n"
            + "".join(f"\n\nasync def {name}(turn):\n    pass\n" for name in ["log", *paying]),
        }
        for agent in self.agents:
            payment = self.payments[agent.removeprefix("agent_")]
            shown = " ".join(f"{name}={{{{ slots.{name} }}}}" for name in payment.values)
            texts[f"{agent}.jinja2"] = f"PAY {payment.name} {shown}"
            files[f"sub_agents/{agent}/config.yml"] = {
                "agent": {"name": agent, "description": "Pays."},
                "configuration": {"prompt_template": f"{agent}.jinja2"},
                "connections": {"mcp_servers": [{"name": "bank", "include_tools": [payment.name]}]},
            }
        return texts | {path: _dump(data) for path, data in files.items()}


def random_project(seed):
    return _Author(Project(), random.Random(seed)).write()


class _Author:
    def __init__(self, project, rng):
        self.project, self.rng = project, rng

    def chance(self, probability):
        return self.rng.random() < probability

    def write(self):
        project = self.project
        self.write_domain()
        names = [f"flow_{letter}" for letter in "abcd"[: self.rng.randint(2, 4)]]
        for name in reversed(names):  # so that a flow calls only those that are written
            self.write_flow(name, names, pays=name == names[0] or self.chance(0.55))
        project.flows["vault"] = Flow([self.say("BEGIN vault")], {"if": "slots.verified"})
        for name, choices in _PATTERNS.items():
            if self.chance(0.15):
                project.flows[name] = Flow(self.rng.choice(choices))
        return project

    def write_domain(self):
        slots = self.project.slots
        slots |= {name: {"type": "text"} for name in ("payee", "note", "email")}
        slots |= {name: {"type": "bool"} for name in ("ok", "again", "leave", "verified")}
        slots["sure"] = {"type": "text" if self.chance(0.2) else "bool"}
        slots["amount"] = {"type": "float"}
        slots["price"] = {"type": "float", "mappings": [{"type": "controlled"}]}
        if self.chance(0.2):
            rule = {"if": "slots.amount > 500", "utter": "utter_refused"}
            slots["amount"]["validation"] = {"rejections": [rule]}
        asked = ("amount", "payee", "note", "email", "again", "leave")
        texts = {f"utter_ask_{name}": f"ASK {name}" for name in asked}
        texts |= {f"utter_{word}": f"{word.title()}." for word in ("aside", "refused", "stopped")}
        self.project.responses |= {name: [{"text": text}] for name, text in texts.items()}

    def write_flow(self, name, names, pays):
        rng, flows = self.rng, self.project.flows
        callable_ = [n for n in names if n in flows and "link" not in flows[n].steps[-1]]
        steps = [self.say(f"BEGIN {name}"), {"id": "top", **_SAY}]
        for _ in range(1 + self.chance(0.25)):
            if callable_ and self.chance(0.15):
                steps.append({"call": rng.choice(callable_)})
            if pays:
                steps += self.payment()
            else:
                for slot in rng.sample(["amount", "price", "payee"], rng.randint(1, 2)):
                    steps.append(self.source(slot))
                if self.chance(0.3):
                    steps.append(self.confirmation(Payment("", "", ["amount"])))
                steps += self.asides()
        if pays and self.chance(0.25):
            steps.append({"collect": "again", "ask_before_filling": True, "if": "slots.again"})
            cleared = rng.sample(["amount", "note", "email"], rng.randint(1, 3))
            steps.append({"set_slots": [{slot: None} for slot in cleared], "next": "top"})
        elif self.chance(0.25):
            later = names[names.index(name) + 1 :]
            steps += [{"link": rng.choice(to)}] if (to := names if pays else later) else []
        filled = {step["collect"] for step in steps if "collect" in step}
        filled |= {slot for step in steps for pair in step.get("set_slots", ()) for slot in pair}
        filled -= {"note", "email"}  # an edit may remove their steps
        kept = [slot for slot in sorted(filled) if self.chance(0.25)]
        flows[name] = Flow(steps, {"persisted_slots": kept} if kept else {})

    def payment(self):
        rng, payments = self.rng, self.project.payments
        kind = rng.choice(["tool", "tool", "action", "action", "agent"])
        values = [rng.choice(["amount", "amount", "price"]), *["payee"] * self.chance(0.5)]
        payment = Payment(f"pay_{len(payments) + 1}", kind, values)
        payments[payment.name] = payment
        if kind == "action" and self.chance(0.3):
            self.project.unrepeatable.append(payment.name)

        steps = []
        for slot in rng.sample(values, len(values)):
            if self.chance(0.1):
                continue  # it shows whatever another flow has left there
            source = self.source(slot)
            if slot != "payee" and self.chance(0.7):
                if "collect" in source and self.chance(0.7):
                    rule = {"if": f"slots.{slot} > {LIMIT}", "utter": "utter_refused"}
                    source["rejections"] = [rule]
                    payment.limited.append(slot)
                elif kind == "tool" or source.keys() & {"collect", "set_slots"}:
                    # Otherwise the slot is simply shared, until a confirmation has shown it.
                    source["if"] = f"not (slots.{slot} > {LIMIT})"
                    payment.limited.append(slot)
            steps += self.perhaps_called([source], 0.15)
            if slot in payment.limited:
                steps[-1]["limits"] = slot
        for _ in range(1 + self.chance(0.15)):
            steps += self.asides()
            steps += self.perhaps_called([self.confirmation(payment)], 0.15)
            if self.chance(0.25):  # "no, change it"
                steps[-1]["else"] = [{"set_slots": [{rng.choice(values): None}], "next": "top"}]
        steps += self.asides()
        effect = {
            "tool": {"call": payment.name},
            "action": {"action": payment.name},
            "agent": {"call": f"agent_{payment.name}"},
        }[kind]
        return steps + self.perhaps_called([effect | {"pays": payment.name}], 0.15) + self.asides()

    def source(self, slot):
        """A step that gives `slot` its value."""
        roll = self.rng.random()
        if roll < 0.15:
            return {"set_slots": [{slot: self.rng.choice(VALUES[slot])}]}
        if slot == "price" and roll < 0.4:
            return {"action": "look_up_price"}
        if slot == "price" or (slot == "amount" and roll < 0.25):
            return {"call": "quote", "writes": slot}
        step = {"collect": slot}
        if self.chance(0.15):
            step["ask_before_filling"] = True
        return step

    def confirmation(self, payment):
        responses, slot = self.project.responses, self.rng.choice([*YES_SLOTS, "ok"])
        name = f"confirm_{len(responses)}"
        jinja = self.chance(0.15)
        shown = [f"{v}={{{{ slots.{v} }}}}" if jinja else f"{v}={{{v}}}" for v in payment.values]
        variation = {"text": " ".join(["CONFIRM", name, slot, *shown])}
        if jinja:
            variation["metadata"] = {"template": "jinja"}
        responses[f"utter_{name}"] = [variation]
        payment.confirmations.append(name)
        step = {"collect": slot, "utter": f"utter_{name}", "ask_before_filling": True}
        if self.chance(0.5):
            step["id"] = name
        return step | {"if": f"slots.{slot}"}

    def asides(self):
        """Steps that leave a payment's values alone."""
        choices = [
            [{"collect": "note"}],
            [{"collect": "email"}],
            [{"collect": "email", "ask_before_filling": True}],
            [{"action": "log"}],
            [_SAY | {"listens": True}],
        ]
        count = self.rng.choice([0, 0, 1, 1, 2])
        picked = self.rng.choices(choices, [5, 4, 1, 2, 1], k=count)
        return self.perhaps_called([dict(step) for steps in picked for step in steps], 0.1)

    def perhaps_called(self, steps, probability):
        """The steps, or a call of a new flow that has them. The caller does the branching."""
        if not steps or not self.chance(probability):
            return steps
        name = f"part_{len(self.project.flows)}"
        self.project.flows[name] = Flow(steps, {"if": False})
        return [{"call": name} | ({"if": steps[-1].pop("if")} if "if" in steps[-1] else {})]

    def say(self, text):
        name = "utter_" + text.lower().replace(" ", "_")
        self.project.responses[name] = [{"text": text}]
        return {"action": name}


def _flow_yaml(name, flow, payments):
    return {"description": f"do {name}", **flow.options, "steps": _nest(flow.steps, payments)}


def _nest(steps, payments):
    written = []
    for at, step in enumerate(steps):
        step = dict(step)
        written.append(step)
        step.pop("limits", None)
        payment = payments.get(step.pop("pays", None))
        if payment and payment.kind == "tool":
            sent = [{"param": slot, "slot": slot} for slot in payment.values]
            step |= {"mcp_server": "bank", "mapping": {"input": sent, "output": []}}
        if slot := step.pop("writes", None):
            output = [{"slot": slot, "value": "result.structuredContent.price"}]
            step |= {"mcp_server": "bank", "mapping": {"input": [], "output": output}}
        if step.pop("listens", False):
            written.append({"action": "action_listen"})
        if condition := step.pop("if", None):
            otherwise = step.pop("else", [{"action": "utter_stopped", "next": "END"}])
            rest = _nest(steps[at + 1 :], payments) or "END"
            step["next"] = [{"if": condition, "then": rest}, {"else": otherwise}]
            return written
    if written and "link" not in written[-1]:
        written[-1].setdefault("next", "END")
    return written


def _dump(data, flow=None):
    class Dumper(yaml.CSafeDumper):
        def ignore_aliases(self, data):
            return True

    return yaml.dump(data, Dumper=Dumper, sort_keys=False, default_flow_style=flow, width=200)
