"""The first pass: a project's files become models in which every value has a place."""

from flowc.load.files import ProjectPaths
from flowc.load.loader import FileCache, load_project
from flowc.load.nodes import Text
from flowc.load.project import Definitions, LoadedProject

__all__ = ["Definitions", "FileCache", "LoadedProject", "ProjectPaths", "Text", "load_project"]
