"""The file helpers that custom actions are known to import from Rasa."""

import json
from os import PathLike
from pathlib import Path
from typing import Any


def read_file(filename: str | PathLike[str], encoding: str = "utf-8") -> str:
    return Path(filename).read_text(encoding).removeprefix("\ufeff")


def read_json_file(filename: str | PathLike[str]) -> Any:
    return json.loads(read_file(filename))


def write_json_to_file(filename: str | PathLike[str], obj: Any, **options: Any) -> None:
    text = json.dumps(obj, **{"indent": 2, "ensure_ascii": False, **options})
    Path(filename).write_text(text, "utf-8")
