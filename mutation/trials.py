"""Running the quick level against one mutant, in a fork of a process that has already run it once.

mutmut's own runner needs pytest, leaves out decorated functions, and cannot reach into compiled ones.
"""

from __future__ import annotations

import os
import resource
import sys
import time
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from numba.core.registry import CPUDispatcher

from verification.claims import CLAIMS
from verification.levels import studies
from verification.study import Ledger, Study

from .mutants import Mutant

SURVIVED, VIOLATION, ERROR = "survived", "violation", "error"
OUTCOMES = {0: SURVIVED, 10: VIOLATION, 11: ERROR}
COMPILING_SECONDS, MEMORY = 15, 6 * 2**30


@dataclass(frozen=True)
class Shard:
    """A part of the quick level, its CPU time, and what it runs: (module, line) and compiled modules."""

    study: Study
    arguments: tuple[Any, ...]
    seconds: float
    lines: set[tuple[str, int]]
    compiled: set[str]

    def reaches(self, mutant: Mutant) -> bool:
        if hasattr(vars(sys.modules[mutant.module]).get(mutant.function), "py_func"):
            return mutant.module in self.compiled
        return any((mutant.module, line) in self.lines for line in mutant.lines)


def traced_shards(modules: Collection[str]) -> list[Shard]:
    """The quick level's shards, cheapest first. Each must pass. Proofs run no code of the product."""
    shards = [
        _traced(study, arguments, modules)
        for study in studies(full=False)
        for arguments in study.shards
        if study.method != "proof"
    ]
    return sorted(shards, key=lambda shard: shard.seconds)


def outcome(shards: list[Shard], *mutants: Mutant) -> str:
    """How the verifier ends on mutants: they survived, or a violation, an error, a crash or a timeout."""
    shards = [shard for shard in shards if any(map(shard.reaches, mutants))]
    if not shards:
        return SURVIVED
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status > 0 and status not in OUTCOMES:
            raise RuntimeError(f"could not plant {[mutant.key for mutant in mutants]}")
        return OUTCOMES.get(status, "crash or timeout")
    status = 1
    try:
        warnings.simplefilter("ignore")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        for mutant in mutants:
            mutant.plant()
        status = 11
        for shard in shards:
            limit = time.process_time() + 3 * shard.seconds + (COMPILING_SECONDS if shard.compiled else 3)
            resource.setrlimit(resource.RLIMIT_CPU, (int(limit), resource.RLIM_INFINITY))
            if not _passes(shard.study, shard.arguments):
                os._exit(10)
        status = 0
    finally:
        os._exit(status)


def _passes(study: Study, arguments: tuple[Any, ...]) -> bool:
    study.check(ledger := Ledger(), *arguments)
    return not any(tally.violations and CLAIMS[name].is_true for name, tally in ledger.items())


def _traced(study: Study, arguments: tuple[Any, ...], modules: Collection[str]) -> Shard:
    lines, compiled, call = set(), set(), CPUDispatcher.__call__

    def trace(frame: Any, event: str, _: Any) -> Any:
        if (module := frame.f_globals.get("__name__")) not in modules:
            return None
        lines.add((module, frame.f_lineno))
        return trace

    def noted(dispatcher: Any, *given: Any) -> Any:
        compiled.add(dispatcher.py_func.__module__)
        return call(dispatcher, *given)

    start = time.process_time()
    with patch.object(CPUDispatcher, "__call__", noted):
        sys.settrace(trace)
        try:
            passes = _passes(study, arguments)
        finally:
            sys.settrace(None)
    if not passes:
        raise RuntimeError(f"{', '.join(study.claims)} fails with no mutant: run ssplib-verify")
    return Shard(study, arguments, time.process_time() - start, lines, compiled)
