"""What the import-linter contracts do not hold: no large circle within a layer."""

import grimp

from tests.support.shared import ROOT


def test_the_runtime_has_no_large_import_circle():
    graph = grimp.build_graph("flowc_runtime", cache_dir=None)
    reach = {module: graph.find_upstream_modules(module) for module in graph.modules}
    circles = [{other for other in reach[module] if module in reach[other]} for module in reach]
    assert len(reach) > 50
    assert max(map(len, circles)) < 10


def test_few_modules_lie_at_the_runtimes_top():
    assert 0 < len(list((ROOT / "runtime/flowc_runtime").glob("*.py"))) <= 12
