import ast
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]


# A part of ssplib imports only from the layers before its own.
LAYERS = [
    {"errors", "progress"},
    {"compiling", "dask_parts", "limits", "oracle_names"},
    {"parallel", "storage"},
    {"names"},
    {"graphs"},
    {"data"},
    {"files", "forecast"},
    {"evaluation"},
    {"estimator", "model"},
    {"routes", "sets"},
    {"exact", "migrations"},
    {"loading"},
    {"experiments"},
    {"cli"},
    {"__main__"},
]


def imports(package):
    """Each module, and the modules that it imports anywhere, inside functions too."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): path
        for path in (ROOT / package).rglob("*.py")
    }
    found, modules = {}, {module.removesuffix(".__init__") for module in paths}
    for module, path in paths.items():
        found[module.removesuffix(".__init__")] = targets = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                targets.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = ".".join([*module.split(".")[: -node.level], *filter(None, [node.module])])
                targets.update(
                    f"{base}.{each.name}" if f"{base}.{each.name}" in modules else base for each in node.names
                )
    return found


@pytest.mark.parametrize(
    ("package", "above"), [("oracles", {"ssplib", "verification"}), ("ssplib", {"verification"})]
)
def test_imports_point_down(package, above):
    imported = {target.split(".")[0] for targets in imports(package).values() for target in targets}
    assert "numpy" in imported
    assert not imported & above


def test_the_layers_inside_ssplib():
    height = {part: number for number, layer in enumerate(LAYERS) for part in layer}
    pairs = {
        (module.split(".")[1], target.split(".")[1])
        for module, targets in imports("ssplib").items()
        for target in targets
        if module.startswith("ssplib.") and target.startswith("ssplib.")
    }
    assert ("routes", "data") in pairs
    assert [(user, used) for user, used in pairs if user != used and height[used] >= height[user]] == []


@pytest.mark.parametrize("package", ["oracles", "ssplib", "verification"])
def test_no_import_cycles(package):
    graph = nx.DiGraph((module, target) for module, targets in imports(package).items() for target in targets)
    assert next(nx.simple_cycles(graph), None) is None


def test_a_users_own_oracles_module_is_named(tmp_path):
    (tmp_path / "oracles.py").write_text("")
    result = subprocess.run(
        [sys.executable, "-c", "import ssplib"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "oracles.py shadows" in result.stderr
