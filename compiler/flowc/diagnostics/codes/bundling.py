"""Bundles.

Only `flowc bundle` reports these, since they depend on what is installed.
"""

from flowc.diagnostics import Code

MISSING_DEPENDENCY = Code(
    "missing-dependency",
    "warning",
    "Import that nothing provides",
    "The project's Python imports a module that will not be there once the bundle is "
    "installed. Name its package under `dependencies` in `[tool.flowc.bundle]`. An "
    "import that catches its own `ImportError` is not reported, nor a fallback for one that "
    "will succeed, nor one that depends on the platform.",
)
UNPINNED_DEPENDENCY = Code(
    "unpinned-dependency",
    "warning",
    "Dependency with no pinned version",
    "A bundle pins each dependency to the version that is installed beside flowc, which "
    "is the one that your tests ran with. Install it there, or give a version with `==`.",
)
INVALID_DEPENDENCY = Code(
    "invalid-dependency",
    "error",
    "Unreadable dependency",
    "An entry under `dependencies` in `[tool.flowc.bundle]` is a requirement as pip "
    "takes it, such as `requests>=2.32`.",
)
NOT_BUNDLED = Code(
    "not-bundled",
    "warning",
    "Left out of the bundle",
    "`[tool.flowc.bundle]` names something that does not exist, or it or the project's "
    "Python names something that a bundle never takes: a secret, a file outside the "
    "project, Rasa, or flowc itself.",
)
