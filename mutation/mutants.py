"""Making mutants with mutmut's operators, and putting one into the running program."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from hashlib import sha256
from importlib import import_module
from types import CodeType
from typing import Any

import libcst as cst
from libcst import matchers
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.mutators import mutation_operators
from numba import njit

# No decision depends on an error's words, a progress bar, an annotation or a docstring.
SKIPPED = (
    matchers.Raise()
    | matchers.Assert()
    | matchers.Annotation()
    | matchers.Expr(matchers.SimpleString())
    | matchers.Call(matchers.Name("report") | matchers.Name("check_limit"))
)


@dataclass(frozen=True)
class Mutant:
    """One node of a function replaced. `key` stays the same when other code changes."""

    key: str
    module: str
    function: str
    lines: range
    tree: cst.Module
    node: cst.CSTNode
    replacement: cst.CSTNode

    @property
    def source(self) -> str:
        return self.tree.code_for_node(self.tree.deep_replace(self.node, self.replacement))

    @property
    def change(self) -> str:
        """The lines that differ, before and after."""
        old, new = self.tree.code.splitlines(), self.source.splitlines()
        spans = [span for span in SequenceMatcher(None, old, new, False).get_opcodes() if span[0] != "equal"]
        sides = old[spans[0][1] : spans[-1][2]], new[spans[0][3] : spans[-1][4]]
        return "  =>  ".join(" ".join(map(str.strip, side)) for side in sides)

    def plant(self) -> None:
        """Change the loaded function in place. No file changes, and numba's cache on disk is not used."""
        module, code = import_module(self.module), compile(self.source, self.module, "exec")
        owner: Any = module
        for name in self.function.split("."):
            owner = vars(owner)[name]
            code = next(
                part for part in code.co_consts if isinstance(part, CodeType) and part.co_name == name
            )
        for wrapper in "py_func", "fget", "func":
            owner = getattr(owner, wrapper, owner)
        inspect.unwrap(owner).__code__ = code
        # A compiled function holds copies of those that it calls.
        compiled = {name: each.py_func for name, each in vars(module).items() if hasattr(each, "py_func")}
        stale = {self.function} & compiled.keys()
        for _ in compiled:
            stale |= {name for name, each in compiled.items() if stale & set(each.__code__.co_names)}
        vars(module).update({name: njit(compiled[name]) for name in stale})


def mutants(module: str, patterns: str) -> Iterator[Mutant]:
    """Every mutant of the functions that match."""
    wrapper = MetadataWrapper(cst.parse_module(inspect.getsource(import_module(module))))
    tree, places, seen = wrapper.module, wrapper.resolve(PositionProvider), Counter[str]()
    functions = dict(_functions(tree))
    chosen: set[str] = set()
    for pattern in patterns.split():
        if not (named := {name for name in functions if fnmatchcase(name, pattern.lstrip("-"))}):
            raise LookupError(f"{module} has no function {pattern}: bring mutation/scope.py up to date")
        chosen = chosen - named if pattern.startswith("-") else chosen | named
    for name in sorted(chosen):
        for node, statement in _nodes(functions[name].body, functions[name]):
            lines = range(places[statement].start.line, places[statement].end.line + 1)
            for kind, _, operator in mutation_operators:
                for replacement in operator(node) if isinstance(node, kind) else ():
                    words = repr([module, name, tree.code_for_node(node), tree.code_for_node(replacement)])
                    seen[words] += 1
                    key = sha256(f"{words}{seen[words]}".encode()).hexdigest()[:8]
                    yield Mutant(key, module, name, lines, tree, node, replacement)


def _functions(parent: Any, prefix: str = "") -> Iterator[tuple[str, cst.FunctionDef]]:
    for node in parent.body:
        if isinstance(node, cst.FunctionDef):
            yield prefix + node.name.value, node
        elif isinstance(node, cst.ClassDef):
            yield from _functions(node.body, f"{node.name.value}.")


def _nodes(node: cst.CSTNode, statement: cst.CSTNode) -> Iterator[tuple[cst.CSTNode, cst.CSTNode]]:
    """Each node below one, with the statement that it is part of."""
    if not matchers.matches(node, SKIPPED):
        statement = node if isinstance(node, cst.BaseStatement) else statement
        yield node, statement
        for child in node.children:
            yield from _nodes(child, statement)
