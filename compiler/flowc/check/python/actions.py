"""Custom actions that run in process: is each one in `actions_module`?"""

import ast
from collections.abc import Iterator

from flowc import ir
from flowc.diagnostics import Diagnostic
from flowc.diagnostics.codes import classes as codes
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.ir.python import Module


def check(project: ir.Project) -> Iterator[Diagnostic]:
    run = {name for _, step in project.own_steps() for name in step.actions}
    run.update(name for slot in project.slots.values() for name in slot.every_turn)
    needed = [name for text, name in project.actions.items() if text in run]
    package = project.actions_module
    if package is None or "${" in package.text:
        return
    modules = project.python.under(package.text)
    if not modules:
        # Actions are often installed from elsewhere, so only a near miss is worth a word.
        known = project.python.top_level() if needed else []
        if package.text not in known and suggest(package.text, known):
            message = f"the project has no module `{package.text}`, so its actions are unchecked"
            yield unknown_name(
                codes.MODULE_NOT_IN_PROJECT, package.span, message, package.text, known
            )
    elif broken := [module for module in modules if module.error]:
        for module in broken:
            yield codes.INVALID_PYTHON.at(package.span, why_unparsed(module), severity="warning")
    else:
        yield from _unimplemented(project, needed, package.text, modules)


def why_unparsed(module: Module) -> str:
    assert module.error is not None
    line = f" at line {module.error.lineno}" if module.error.lineno else ""
    return f"{module.file} cannot be parsed{line}: {module.error.msg}"


def _unimplemented(
    project: ir.Project, needed: list[ir.Name], package: str, modules: list[Module]
) -> Iterator[Diagnostic]:
    found = project.implementations
    missing = [name for name in needed if name.text not in found]
    readable = {each.node for namesakes in project.candidates.values() for each in namesakes}
    if not missing or any(_may_hide_actions(m, package, readable) for m in modules):
        return
    bound = {name for module in modules for name in module.definitions}
    bound.update(local for module in modules for local, _, _ in module.imports)
    for name in missing:
        help = f"write it there, as `async def {name.text}(turn)` or as a rasa-sdk `Action`"
        if near := suggest(name.text, found.keys() - project.actions.keys()):
            help = f"{found[near.name].module.file} has `{near.name}`: rename one of them"
        elif name.text in bound:
            continue
        message = f"`{package}` has no action named `{name.text}`"
        yield codes.MISSING_ACTION.at(name.span, message, help=help)


def _may_hide_actions(module: Module, package: str, readable: set[ast.stmt]) -> bool:
    """Whether the module may define an action under a computed name, or import one."""
    for local, full, _ in module.imports:
        is_sdk = full.startswith("rasa_sdk") and "knowledge_base" not in full
        is_foreign = not is_sdk and not f"{full}.".startswith(f"{package}.")
        if is_foreign and (local == "*" or "action" in full.lower()):
            return True
    return any(
        isinstance(member, ast.FunctionDef) and member.name == "name"
        for node in ast.walk(module.tree)
        if isinstance(node, ast.ClassDef) and node not in readable
        for member in node.body
    )
