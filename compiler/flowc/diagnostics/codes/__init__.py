"""Every kind of diagnostic, one module a family.

`flowc explain` and the manual's table of checks are both made from these.
"""

import importlib
import pkgutil

from flowc.diagnostics import Code


def families() -> dict[str, list[Code]]:
    """The codes of each family, under the first line of its module's docstring."""
    found = {}
    for info in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{info.name}")
        heading = (module.__doc__ or info.name).splitlines()[0].rstrip(".")
        found[heading] = [v for v in vars(module).values() if isinstance(v, Code)]
    return found


def all_codes() -> dict[str, Code]:
    return {code.name: code for codes in families().values() for code in codes}
