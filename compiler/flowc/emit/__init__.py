"""The last pass: a resolved project becomes the files of a Python package."""

from flowc import ir
from flowc.emit import sourcemap
from flowc.emit.flows import FlowModule
from flowc.emit.guarantees import guarantees_module
from flowc.emit.index import SEARCH, defaults_index_module, index_module, search_index
from flowc.emit.module import Module, header, render
from flowc.emit.responses import ResponsesModule
from flowc.emit.services import agent_module, endpoints_module
from flowc.emit.slots import default_slots_module, slots_module, validations_module
from flowc.emit.sourcemap import PATH as SOURCE_MAP
from flowc.emit.symbols import DEFAULTS, Symbols
from flowc.emit.syntax import quote
from flowc.emit.tools import tool_modules

__all__ = ["DEFAULTS", "INTERFACE", "SEARCH", "SOURCE_MAP", "emit", "header"]

# The version of the runtime's interface that the output is written for.
INTERFACE = 2

_FOLDERS = {
    "flows": "The flows. Each module loads when a conversation first needs it.",
    "tools": "The MCP tools that flows call, by server.",
    "agents": "The sub-agents.",
    DEFAULTS: "What flowc supplies where the project does not.",
    f"{DEFAULTS}.flows": "The default repair patterns.",
}


def emit(project: ir.Project) -> dict[str, str]:
    """The package's files by relative path. The project must be free of errors."""
    symbols = Symbols(project)
    tools = tool_modules(symbols)
    modules = [
        slots_module(symbols),
        default_slots_module(symbols),
        ResponsesModule(symbols, defaults=False),
        ResponsesModule(symbols, defaults=True),
        index_module(symbols),
        defaults_index_module(symbols),
        endpoints_module(symbols),
        *tools.values(),
        *(FlowModule(flow, symbols, tools) for flow in project.flows.values()),
        *(agent_module(agent, symbols) for agent in project.agents.values()),
    ]
    if (validations := validations_module(symbols)).blocks:
        modules.append(validations)
    if project.guarantees:
        modules.append(guarantees_module(symbols))
    folders = {module.name.rpartition(".")[0] for module in modules} - {""}
    modules += [Module(f"{name}.__init__", _FOLDERS[name]) for name in folders]

    files = {module.path: module.render() for module in modules}
    files[SOURCE_MAP] = sourcemap.source_map(modules)
    files[SEARCH] = search_index(project)
    if project.knowledge and (found := project.knowledge.passages):
        documents = {quote(name): list(map(quote, passages)) for name, passages in found.items()}
        files["_documents.py"] = render("_documents.py", documents=documents)
    files["__init__.py"] = render("__init__.py", interface=INTERFACE)
    files["__main__.py"] = render("__main__.py")
    files["py.typed"] = ""
    return dict(sorted(files.items()))
