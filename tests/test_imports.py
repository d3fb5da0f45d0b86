"""Imports run one way, those inside functions included. Only those for type checking are free."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ("encoders", "chatts_mm", "data_gen", "train", "eval", "app")
"""The folders, as in docs/architecture.md. Each may import those before it."""
LEAF = ("chatts_mm", "errors")


def name_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ("chatts_mm",) * (parts[0] != "chatts_mm") + tuple(part for part in parts if part != "__init__")


def names_in(statements):
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.If) and getattr(node.test, "id", None) == "TYPE_CHECKING":
            yield from names_in(node.orelse)
        elif not isinstance(node, ast.expr):
            yield from names_in(ast.iter_child_nodes(node))


@pytest.fixture(scope="module")
def imports():
    """Pairs of a module and one of ours that it imports, each as the parts of its name."""
    files = {name_of(path): path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
    pairs = set()
    for module, path in files.items():
        for name in names_in(ast.parse(path.read_bytes()).body):
            parts = tuple(name.split("."))
            pairs |= {(module, next((one for one in (parts, parts[:-1]) if one in files), None))}
    assert (("chatts_mm", "assistant"), ("chatts_mm", "chat")) in pairs
    return [(module, other) for module, other in pairs if other]


def test_no_layer_imports_a_later_one(imports):
    def layer(module):
        return -1 if module == LEAF else LAYERS.index(next((one for one in module[1:2] if one in LAYERS), "chatts_mm"))

    assert [(module, other) for module, other in imports if layer(other) > layer(module)] == []


def test_no_modules_or_packages_import_each_other_in_a_cycle(imports):
    """An import also counts as one between the two neighbouring packages that hold its ends."""
    graph = defaultdict(set)
    for module, other in imports:
        shared = next(n for n in range(len(module) + 1) if module[: n + 1] != other[: n + 1])
        graph[".".join(module)].add(".".join(other))
        graph[".".join(module[: shared + 1])].add(".".join(other[: shared + 1]))
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) >= len(graph)
