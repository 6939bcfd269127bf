"""Tells when a project's files have changed, by looking at their times and sizes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from flowc.load import ProjectPaths
from flowc.load.files import TEST_FOLDERS

# Not `.json`, in which actions keep their data, but for the agents' cards.
_SOURCES = (".yml", ".yaml", ".py", ".toml", ".lock", ".jinja2")
_NEVER = ("__pycache__", "node_modules")

Stamp = dict[str, tuple[int, int]]


def stamp(paths: ProjectPaths, also: Iterable[str] = ()) -> Stamp:
    """Compares equal while no file changes. `also` names others that a build has read."""
    root = str(paths.root)
    named = (paths.domain, paths.config, paths.endpoints, *paths.data, *also)
    places = [os.path.join(root, place) for place in named if place]
    agents = os.path.join(root, paths.sub_agents or "sub_agents")
    files = {place for place in places if os.path.isfile(place)}
    files.update(_walk(root, _SOURCES, TEST_FOLDERS), _walk(agents, (*_SOURCES, ".json")))
    for place in places:
        files.update(_walk(place, _SOURCES))
    found = {}
    for file in files:
        with suppress(OSError):  # an editor may be replacing it
            status = os.stat(file)
            found[file] = status.st_mtime_ns, status.st_size
    return found


def _walk(
    top: str, suffixes: tuple[str, ...], skipped_at_top: tuple[str, ...] = ()
) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        if "pyvenv.cfg" in names and folder != top:
            folders.clear()
            continue
        skipped = _NEVER + skipped_at_top if folder == top else _NEVER
        folders[:] = [f for f in folders if f[0] != "." and f not in skipped]
        for name in names:
            if name[0] != "." and name.lower().endswith(suffixes):
                yield os.path.join(folder, name)
