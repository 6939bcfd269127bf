"""A flow's module: a function a step, whose return value is the next step."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from flowc import ir
from flowc.emit import layout
from flowc.emit.conditions import all_of, tree_of
from flowc.emit.functions import Functions
from flowc.emit.module import RUNTIME, Block, Module
from flowc.emit.names import Namespace
from flowc.emit.narrowing import narrowed
from flowc.emit.symbols import RESERVED, Symbols, holds
from flowc.emit.syntax import Code, call, labelled, literal
from flowc.emit.tools import ToolModule
from flowc.facts.answers import Askable
from flowc_grammar import conditions as tree


class WrittenStep(NamedTuple):
    step: ir.Step
    block: Block
    returns: list[int | None]  # for each edge, its line in the block


class FlowModule(Module):
    def __init__(self, flow: ir.Flow, symbols: Symbols, tools: dict[str, ToolModule]) -> None:
        super().__init__(symbols.flows[flow.id.text], f"The flow `{flow.id.text}`.")
        self.flow = flow
        self._symbols = symbols
        self._tools = tools
        self._names = Namespace(RESERVED)
        self.function_names = self._names.claim_all(flow.steps, "step")
        self._claimed: dict[tuple[object, str], str] = {}
        self._functions = Functions(symbols, self, self._names)

        namesakes = {
            self.function_names[step.name]: step.namesake
            for step in flow.steps.values()
            if step.namesake
        }
        declaration = call(
            self.use(RUNTIME, "Flow"),
            flow.id.text,
            Code(self.use(".slots", "Slots")),
            description=flow.description or None,
            namesakes=namesakes or None,
            anchors=dict(self._anchors()) or None,
        )
        self.assign("flow", declaration)
        self.steps = [self._step(step) for step in flow.steps.values()]
        if not flow.is_pattern:
            self._outline()

    def _anchors(self) -> Iterator[tuple[str, str]]:
        """For the steps that a saved conversation may name, if an id can change that name."""
        for step in self.flow.steps.values():
            function = self.function_names[step.name]
            is_saved = step.branches or not isinstance(step, ir.Say | ir.Link | ir.Noop)
            if is_saved and step.anchor != (step.name,):
                name, *marks = step.anchor
                yield function, " ".join((Namespace(RESERVED).claim(name, "step"), *marks))

    def _outline(self) -> None:
        """A line for each step that does more than go on to the one below it."""
        steps, project, block = list(self.flow.steps.values()), self._symbols.project, None
        for step, below in zip(steps, [*steps[1:], None], strict=True):
            then, sends, calls = list(dict.fromkeys(edge.target for edge in step.edges)), [], None
            tests = step.reads
            match step:
                case ir.Collect():
                    tests = [slot for slot in tests if slot.text != step.slot.text]
                case ir.RunAction() if step.action.text in project.actions:
                    calls = step.action.text
                case ir.CallTool():
                    sends = [each.slot.text for each in step.inputs]
                    tests = [slot for condition in step.branches for slot in condition.slots]
                    named = step.server.text, step.tool.text
                    if not project.lock.is_repeatable(*named, project.repeatable_tools):
                        calls = step.tool.text
            targets = [self._name_of(target) for target in then]
            if isinstance(step, ir.Link):
                targets = [call(self.use(RUNTIME, "link"), step.flow.text)]
            facts = {
                "then": None if then == [below and below.name] else targets,
                "tests": list(dict.fromkeys(slot.text for slot in tests)) or None,
                "sends": list(dict.fromkeys(sends)) or None,
                "calls": calls,
            }
            if any(facts.values()):
                block = block or self.block(is_definition=True)
                block.write(call("flow.outline", self._name_of(step.name), **facts), 0)
                for each in self._symbols.answers.at_call.get((self.flow.id.text, step.name), ()):
                    block.write(self._parameter(step, each))

    def _parameter(self, step: ir.Step, parameter: Askable) -> Code:
        slot, schema, required, question = parameter
        return call(
            "flow.ask_again",
            self._name_of(step.name),
            slot,
            *([schema] if schema else []),
            needed=required or None,
            ask=question.ask and self._symbols.response(question.ask, self),
            ask_action=question.ask_action,
        )

    def _name_of(self, step: str | None) -> Code:
        return Code(self.use(RUNTIME, "END") if step is None else self.function_names[step])

    def _step(self, step: ir.Step) -> WrittenStep:
        decorator = self._decorator(step)  # first: it may define functions above us
        block = self.block(is_definition=True)
        block.add(layout.decorator(decorator))
        start = f"async def {self.function_names[step.name]}"
        block.add(self._functions.signature(start, self.use(RUNTIME, "Step")))
        known = narrowed(*self._act(step, block))
        choices = [
            (edge.condition, partial(self._target, step, number), edge.span)
            for number, edge in enumerate(step.edges)
        ]
        returns = self._functions.choose(block, choices, known)
        block.stands_for(step.head)
        return WrittenStep(step, block, returns)

    def _decorator(self, step: ir.Step) -> Code:
        """What the step waits for before its body runs."""
        id = None if step.name == self.function_names[step.name] else step.name
        match step:
            case ir.Collect():
                tested = self._symbols.booleans.tested
                return call(
                    "flow.collect",
                    step.slot.text,
                    id=id,
                    ask=step.ask and self._symbols.response(step.ask, self),
                    ask_action=step.ask_action,
                    validate=step.validate,
                    reject=self._functions.rejecter(step.slot.text, step.rejections),
                    ask_before_filling=step.ask_before_filling or None,
                    force=step.force_slot_filling or None,
                    description=step.description,
                    fits=self._fits(step) or None,
                    confirms=(step.ask_before_filling and step.slot.text in tested) or None,
                )
            case ir.CallFlow():
                return call("flow.call", step.flow.text, id=id)
            case ir.CallAgent():
                module = self._import(".agents", self._symbols.agents[step.agent.text])
                return call(
                    "flow.agent",
                    Code(f"{module}.agent"),
                    id=id,
                    exit_if=self._exit_if(step),
                    exit_slots=step.exit_slots or None,
                )
        name = "flow.listen" if isinstance(step, ir.Listen) else "flow.step"
        return Code(name) if id is None else call(name, id=id)

    def _fits(self, step: ir.Collect) -> list[Code]:
        fits: list[Code] = []
        for schema, tests in self._symbols.answers.at_question.get(
            (self.flow.id.text, step.name), ()
        ):
            when = None
            if tests:
                nodes = [t.node if t.outcome else tree.Not(0, 0, t.node) for t in tests]
                name = f"{step.slot.text}_is_sent"
                when = self._functions.predicate(name, all_of(nodes), step.head)
            record = self.use(RUNTIME, "Fits", self._name(RUNTIME, "Fits"))
            fits.append(call(record, schema, when=when))
        return fits

    def _exit_if(self, step: ir.CallAgent) -> Code | None:
        if not step.exit_if:
            return None
        condition = all_of([tree_of(condition) for condition in step.exit_if])
        name = f"{step.agent.text}_is_done"
        return self._functions.predicate(name, condition, step.exit_if[0].source.span)

    def _act(self, step: ir.Step, block: Block) -> list[str]:
        """Writes what the step does, and gives the slots that it assigns."""
        match step:
            case ir.Say():
                response = self._symbols.response(step.response.text, self)
                block.write(call("turn.say", response), 1)
            case ir.RunAction():
                block.write(call("await turn.run", step.action.text), 1)
            case ir.RunComputed():
                name = self._functions.conditions.text(step.template)
                block.write(call("await turn.run_if_exists", name), 1)
            case ir.Link():
                link = call(self.use(RUNTIME, "link"), step.flow.text)
                block.write(labelled("return ", link), 1)
            case ir.SetSlots():
                for (slot, span), value, _ in step.assignments:
                    typed = holds(self._symbols.project.slots[slot], value)
                    target = self._symbols.slot(slot, typed=typed)
                    block.write(labelled(f"{target} = ", literal(value)), 1, span)
                return [assignment.slot.text for assignment in step.assignments]
            case ir.CallTool():
                self._call_tool(step, block)
                return [output.slot.text for output in step.outputs]
        return []

    def _call_tool(self, step: ir.CallTool, block: Block) -> None:
        server = step.server.text
        tool = self._tools[server].functions[step.tool.text]
        module = self._import(".tools", self._symbols.tool_modules[server])
        label = "result = await " if step.outputs else "await "
        block.write(labelled(label, tool.call(module, step, self)), 1)

        readings = [tool.read(output) for output in step.outputs]
        # One that fails must leave every slot as it was, and none may see another's.
        at_once = len(readings) < 2 or all(r.is_structured for r in readings)
        assignments = []
        seen: Counter[str] = Counter()  # a slot may be written twice
        for output, (value, typed, _) in zip(step.outputs, readings, strict=True):
            if not at_once:
                seen[output.slot.text] += 1
                local = self._name(seen[output.slot.text], output.slot.text)
                block.write(labelled(f"{local} = ", value), 1, output.source.span)
                value = Code(local)
            target = self._symbols.slot(output.slot.text, typed=typed)
            assignments.append((labelled(f"{target} = ", value), output.source.span))
        for assignment, span in assignments:
            block.write(assignment, 1, span)

    def _target(self, step: ir.Step, edge: int) -> Code:
        targets = [it.target for it in step.edges]
        name = self._name_of(targets[edge])
        return call(f"{name.flat}.via", edge) if targets.count(targets[edge]) > 1 else name

    def _import(self, package: str, module: str) -> str:
        return self.use(package, module, self._name(package, module))

    def _name(self, purpose: object, wanted: str) -> str:
        """A name that hides no step, and is the same each time it is asked for."""
        if (purpose, wanted) not in self._claimed:
            self._claimed[purpose, wanted] = self._names.claim(wanted, "value")
        return self._claimed[purpose, wanted]
