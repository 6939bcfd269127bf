"""Agents' custom classes, read and never run: their bases, hooks and imports."""

import ast
from collections.abc import Iterator

from flowc import ir
from flowc.check.agents.configuration import lacks_protocol
from flowc.check.python.actions import why_unparsed
from flowc.diagnostics import Diagnostic, Note, Span
from flowc.diagnostics.codes import agents as agent_codes
from flowc.diagnostics.codes import classes as codes
from flowc.diagnostics.suggest import suggest, unknown_name
from flowc.diagnostics.wording import some_of
from flowc.ir.python import Function, Lineage, Module, Python

_BASES = ("A2AAgent", "MCPOpenAgent", "MCPTaskAgent")
_PLAIN_BASES = ("object", "abc.ABC")
_COMMON_HOOKS = ("process_input", "process_output", "run")
_A2A_HOOKS = (*_COMMON_HOOKS, "process_agent_output")
_REACT_HOOKS = (*_COMMON_HOOKS, "process_tool_output", "send_message")
_PLAIN_HOOKS = ("get_custom_tool_definitions", "get_task_completed_tool")

_VERBS = ("delete", "get", "head", "options", "patch", "post", "put", "request")
_CLIENTS = ("requests.Session", "requests.session", "httpx.Client", "urllib3.PoolManager")
_BLOCKING = {
    "time.sleep": "`await asyncio.sleep(...)`",
    **dict.fromkeys(
        [
            *(f"{library}.{verb}" for library in ("requests", "httpx") for verb in _VERBS),
            *(*_CLIENTS, "httpx.stream", "urllib.request.urlopen", "urllib3.request"),
            *("http.client.HTTPConnection", "http.client.HTTPSConnection"),
        ],
        "`httpx.AsyncClient`, or run it with `asyncio.to_thread`",
    ),
}

Located = tuple[Module, Function]


def check(project: ir.Project) -> Iterator[Diagnostic]:
    python = project.python
    for agent in project.agents.values():
        if (path := agent.module) is None or "${" in path.text:
            continue
        in_a_module = python.module(path.text.rpartition(".")[0])
        if in_a_module and (lineage := python.lineage(python.find(path.text))):
            yield from _base(project, agent, path, lineage)
            yield from _hooks(python, lineage)
        else:
            yield from class_not_found(python, path)


def class_not_found(python: Python, path: ir.Name) -> Iterator[Diagnostic]:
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
        near = suggest(top, python.top_level())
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
    """Whether the module may get `name` by an assignment, or from where we cannot see."""
    return (
        isinstance(module.definitions.get(name), ast.Assign | ast.AnnAssign)
        or "__getattr__" in module.definitions
        or any(local in (name, "*") for local, _, _ in module.imports)
    )


def _agent_base(lineage: Lineage) -> str | None:
    return next((name.rpartition(".")[2] for name in lineage.foreign if _is_agent(name)), None)


def _is_agent(base: str) -> bool:
    return base.startswith(("rasa.", "flowc_runtime.")) and base.rpartition(".")[2] in _BASES


def _is_complete(lineage: Lineage) -> bool:
    """Whether every method that it inherits is known."""
    return all(_is_agent(base) or base in _PLAIN_BASES for base in lineage.foreign)


def _base(
    project: ir.Project, agent: ir.Agent, path: ir.Name, lineage: Lineage
) -> Iterator[Diagnostic]:
    if lacks_protocol(agent) or not (_agent_base(lineage) or _is_complete(lineage)):
        return
    module, node = lineage.classes[0]
    base, name = _agent_base(lineage), node.name
    notes = (Note(_heading(module, node), "the class"),)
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


def _hooks(python: Python, lineage: Lineage) -> Iterator[Diagnostic]:
    methods = lineage.methods
    names = _A2A_HOOKS if _agent_base(lineage) == "A2AAgent" else _REACT_HOOKS
    entries = {methods[name]: "hook" for name in names if name in methods}
    entries |= dict.fromkeys(_executors(python, lineage), "tool executor")
    for (module, node), role in entries.items():
        if isinstance(node, ast.FunctionDef) and _is_undecorated(module, node):
            yield codes.HOOK_NOT_ASYNC.at(
                _heading(module, node),
                f"the {role} `{node.name}` is not async",
                help=f"write `async def {node.name}`",
            )
    yield from _blocking_calls(python, methods, list(entries))
    yield from _misspelt(lineage, [*names, *_PLAIN_HOOKS])


def _heading(module: Module, node: Function | ast.ClassDef) -> Span:
    """`def name` or `class Name`, without the body."""
    keyword = {ast.ClassDef: "class", ast.FunctionDef: "def"}.get(type(node), "async def")
    span = module.span(node)
    end = span.column + len(f"{keyword} {node.name}")
    return span._replace(end_line=span.line, end_column=end)


def _is_undecorated(module: Module, node: Function) -> bool:
    """Any other decorator may be what makes the function async."""
    plain = ("staticmethod", "classmethod", "typing.override")
    return all(module.dotted(it) in plain for it in node.decorator_list)


def _executors(python: Python, lineage: Lineage) -> Iterator[Located]:
    def is_key(key: ast.expr | None) -> bool:
        match key:
            case ast.Constant("tool_executor") | ast.Name("TOOL_EXECUTOR_KEY"):
                return True
        return False

    methods = lineage.methods
    for module, owner in lineage.classes:
        for node in ast.walk(owner):
            match node:
                case ast.Dict(keys, values):
                    given = [v for k, v in zip(keys, values, strict=True) if is_key(k)]
                case ast.keyword("tool_executor", value):
                    given = [value]
                case ast.Assign([ast.Subscript(slice=key)], value) if is_key(key):
                    given = [value]
                case _:
                    given = []
            yield from filter(None, (_function(python, methods, module, v) for v in given))


def _function(
    python: Python, methods: dict[str, Located], module: Module, node: ast.expr
) -> Located | None:
    """The project's function that `self.name` or a global name stands for."""
    match node:
        case ast.Attribute(ast.Name("self" | "cls"), name):
            return methods.get(name)
    found = python.referent(module, node)
    if found and isinstance(found.node, Function):
        return found.module, found.node
    return None


def _blocking_calls(
    python: Python, methods: dict[str, Located], reached: list[Located]
) -> Iterator[Diagnostic]:
    for module, function in reached:  # which grows by whatever they call
        clients = _kept_clients(module, function)
        for call in _calls(function):
            name = module.dotted(call.func) or ""
            owner, _, verb = name.rpartition(".")
            if owner in clients and verb in _VERBS:
                name = clients[owner]
            if name in _BLOCKING:
                yield codes.BLOCKING_CALL.at(
                    module.span(call.func),
                    f"`{name}` blocks, and holds up every conversation meanwhile",
                    help=f"use {_BLOCKING[name]}",
                )
            callee = _function(python, methods, module, call.func)
            if callee and callee not in reached:
                reached.append(callee)


def _kept_clients(module: Module, besides: Function) -> dict[str | None, str]:
    """The synchronous clients that a module keeps, as `self.http = requests.Session()`."""
    own = set(ast.walk(besides))  # one that a hook makes is reported where it is made
    return {
        module.dotted(target): made
        for node in ast.walk(module.tree)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and node not in own
        if (made := module.dotted(node.value.func) or "") in _CLIENTS
        for target in node.targets
        if isinstance(target, ast.Attribute) or node in module.tree.body
    }


def _calls(function: Function) -> Iterator[ast.Call]:
    """Its calls, without those in nested functions, which may be meant for a thread."""
    pending: list[ast.AST] = [*function.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call):
            yield node
        if not isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            pending += ast.iter_child_nodes(node)


def _misspelt(lineage: Lineage, hooks: list[str]) -> Iterator[Diagnostic]:
    if not _is_complete(lineage):
        return
    methods = lineage.methods
    used = {
        node.attr
        for module, _ in lineage.classes
        for node in ast.walk(module.tree)
        if isinstance(node, ast.Attribute)
    }
    absent = [hook for hook in hooks if hook not in methods and "_" in hook]
    for name, (module, node) in methods.items():
        if name in hooks or name in used or name.startswith("_"):
            continue
        if (near := suggest(name, absent)) and near.confident:
            yield codes.MISSPELT_HOOK.at(
                _heading(module, node),
                f"`{name}` is not a hook, so it never runs",
                help=f"did you mean `{near.name}`?",
            )
