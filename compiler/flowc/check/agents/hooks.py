"""The methods of a custom agent's class: are they async, rightly named, and never blocking?"""

import ast
from collections.abc import Iterator

from flowc.check.agents.lineage import Function, Lineage
from flowc.codes import classes as codes
from flowc.diagnostics import Diagnostic, Span
from flowc.diagnostics.suggest import suggest
from flowc.load.python import Module, ProjectPython
from flowc_runtime.compat.modules import MODULES, is_served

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


def findings(python: ProjectPython, lineage: Lineage) -> Iterator[Diagnostic]:
    methods = lineage.methods
    names = _A2A_HOOKS if lineage.base == "A2AAgent" else _REACT_HOOKS
    entries = {methods[name]: "hook" for name in names if name in methods}
    entries |= dict.fromkeys(_executors(python, lineage), "tool executor")
    for (module, node), role in entries.items():
        if isinstance(node, ast.FunctionDef) and _is_undecorated(module, node):
            yield codes.HOOK_NOT_ASYNC.at(
                heading(module, node),
                f"the {role} `{node.name}` is not async",
                help=f"write `async def {node.name}`",
            )
    yield from _blocking_calls(python, methods, list(entries))
    yield from _misspelt(lineage, [*names, *_PLAIN_HOOKS])
    for module in dict.fromkeys(module for module, _ in lineage.classes):
        yield from _unserved_imports(module)


def heading(module: Module, node: Function | ast.ClassDef) -> Span:
    """`def name` or `class Name`, without the body."""
    keyword = {ast.ClassDef: "class", ast.FunctionDef: "def"}.get(type(node), "async def")
    span = module.span(node)
    end = span.column + len(f"{keyword} {node.name}")
    return span._replace(end_line=span.line, end_column=end)


def _is_undecorated(module: Module, node: Function) -> bool:
    """A decorator of the project's may be what makes it async."""
    plain = ("staticmethod", "classmethod", "typing.override")
    return all(module.dotted(it) in plain for it in node.decorator_list)


def _executors(python: ProjectPython, lineage: Lineage) -> Iterator[Located]:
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
    python: ProjectPython, methods: dict[str, Located], module: Module, node: ast.expr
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
    python: ProjectPython, methods: dict[str, Located], reached: list[Located]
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
    """Not those in nested functions, which may well be meant for a thread."""
    pending: list[ast.AST] = [*function.body]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call):
            yield node
        if not isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            pending += ast.iter_child_nodes(node)


def _misspelt(lineage: Lineage, hooks: list[str]) -> Iterator[Diagnostic]:
    if not lineage.complete:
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
                heading(module, node),
                f"`{name}` is not a hook, so it never runs",
                help=f"did you mean `{near.name}`?",
            )


def _unserved_imports(module: Module) -> Iterator[Diagnostic]:
    """Of those that always run: any under `try` or `if` may be meant to fail or be skipped."""
    certain = [
        alias
        for node in module.tree.body
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    for _, full, alias in module.imports:
        source, _, name = full.rpartition(".")
        if alias not in certain or not full.startswith("rasa.") or is_served(full):
            continue
        if source not in MODULES or name not in (*MODULES[source], "*"):
            near = suggest(name, MODULES.get(source, ()))
            home = next((it for it in MODULES if name in MODULES[it]), None)
            if home:
                help = f"import it from `{home}`"
            else:
                help = (
                    f"did you mean `{near.name}`?" if near else "remove it: flowc runs without Rasa"
                )
            message = f"flowc does not provide `{full}`, so this import will fail"
            yield codes.UNSUPPORTED_IMPORT.at(module.span(alias), message, help=help)
