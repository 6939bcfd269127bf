"""Agents' custom classes, read and never run: is each there, and of the right kind?"""

import ast
from collections.abc import Iterator

from flowc import ir
from flowc.check.actions import top_level_modules, why_unparsed
from flowc.check.agents import hooks
from flowc.check.agents.configuration import lacks_protocol
from flowc.check.agents.lineage import Lineage, trace
from flowc.codes import agents as agent_codes
from flowc.codes import classes as codes
from flowc.diagnostics import Diagnostic, Note, Span
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.diagnostics.wording import some_of
from flowc.load.python import Module, ProjectPython


def check(project: ir.Project) -> Iterator[Diagnostic]:
    python = ProjectPython(project.root)
    for agent in project.agents.values():
        if (path := agent.module) is None or "${" in path.text:
            continue
        if lineage := trace(python, path.text):
            yield from _base(project, agent, path, lineage)
            yield from hooks.findings(python, lineage)
        else:
            yield from _not_found(project, python, path)


def _not_found(project: ir.Project, python: ProjectPython, path: ir.Name) -> Iterator[Diagnostic]:
    if module := python.module(path.text):
        classes = _classes(module)
        yield codes.UNKNOWN_CLASS.at(
            path.span,
            f"`{path.text}` is a module, and the path must end in a class",
            help=f"did you mean `{path.text}.{classes[-1]}`?" if classes else None,
        )
        return
    module_name, _, name = path.text.rpartition(".")
    if not module_name or "/" in path.text or name == "py":
        yield codes.UNKNOWN_CLASS.at(
            path.span,
            f"`{path.text}` is not a dotted path to a class",
            help="write it like `sub_agents.helper.custom_agent.Helper`",
        )
    elif (module := python.module(module_name)) is None:
        top = module_name.partition(".")[0]
        near = suggest(top, top_level_modules(project))
        nearby = python.under(top) or python.under(near.name if near else "sub_agents")
        yield unknown_name(
            codes.MODULE_NOT_IN_PROJECT,
            path.span,
            f"the project has no module `{module_name}`, so its class is unchecked",
            path.text,
            [f"{it.name}.{name}" for it in nearby if name in it.definitions],
            otherwise="it must be installed where the assistant runs",
        )
    elif module.error:
        yield codes.INVALID_PYTHON.at(path.span, why_unparsed(module))
    elif not _may_supply(module, name):
        classes = _classes(module)
        yield unknown_name(
            codes.UNKNOWN_CLASS,
            _last_word(path, name),
            f"{module.file} has no class named `{name}`",
            name,
            classes,
            otherwise=f"it has {some_of(classes)}" if classes else None,
        )


def _last_word(path: ir.Name, word: str) -> Span:
    span = path.span
    return span._replace(column=span.end_column - len(word)) if span.fits(path.text) else span


def _classes(module: Module) -> list[str]:
    found = module.definitions.items()
    return [name for name, node in found if isinstance(node, ast.ClassDef)]


def _may_supply(module: Module, name: str) -> bool:
    """By an assignment, or from somewhere that cannot be read."""
    return (
        isinstance(module.definitions.get(name), ast.Assign | ast.AnnAssign)
        or "__getattr__" in module.definitions
        or any(local in (name, "*") for local, _, _ in module.imports)
    )


def _base(
    project: ir.Project, agent: ir.Agent, path: ir.Name, lineage: Lineage
) -> Iterator[Diagnostic]:
    if lacks_protocol(agent) or not (lineage.base or lineage.complete):
        return
    module, node = lineage.classes[0]
    base, name = lineage.base, node.name
    notes = (Note(hooks.heading(module, node), "the class"),)
    is_external = isinstance(agent, ir.ExternalAgent)
    if base is None or is_external != (base == "A2AAgent"):
        kind, wanted = (
            ("an A2A", "`A2AAgent`")
            if is_external
            else ("a ReAct", "`MCPOpenAgent` or `MCPTaskAgent`")
        )
        yield codes.WRONG_BASE_CLASS.at(
            path.span,
            f"`{agent.name.text}` is {kind} agent, so `{name}` must extend {wanted}",
            help=f"it extends `{base}`" if base else None,
            notes=notes,
        )
        return
    for _, step in project.own_steps():
        if not isinstance(step, ir.CallAgent) or step.agent.text != agent.name.text:
            continue
        if base == "MCPOpenAgent" and step.exit_if:
            yield agent_codes.MISPLACED_EXIT_IF.at(
                step.exit_if[0].source.span,
                f"`exit_if` cannot end `{name}`, an `MCPOpenAgent`, which decides for itself",
                help="remove it, or let the class extend `MCPTaskAgent`",
                notes=notes,
            )
        elif base == "MCPTaskAgent" and not step.exit_if:
            yield agent_codes.MISSING_EXIT_IF.at(
                step.agent.span,
                f"`{name}` is an `MCPTaskAgent`, so this call needs an `exit_if` to end it",
                help="add one, or let the class extend `MCPOpenAgent`",
                notes=notes,
            )
