"""The project's files that the commands of its MCP servers run."""

import os
import posixpath

from flowc import ir
from flowc.load.nodes import Text
from flowc.load.settings import Settings


def programs(project: ir.Project, settings: Settings) -> list[Text]:
    """As patterns for `include`: each file that a command names, and the module after `-m`.

    A script in a folder takes that folder along, since it imports from there.
    """
    patterns = []
    for server in settings.servers.values():
        for before, argument in zip(["", *server.command], server.command, strict=False):
            path = posixpath.normpath(argument)
            if before == "-m":
                top = path.partition(".")[0]
                path = top if (project.root / top).is_dir() else f"{top}.py"
                wanted = os.path.exists(project.root / path)
            else:
                wanted = not os.path.isabs(path) and os.path.isfile(project.root / path)
                if path.endswith((".py", ".js", ".mjs", ".cjs", ".ts")):
                    path = posixpath.dirname(path) or path
            if wanted:
                patterns.append(argument.replaced(path))
    return patterns
