"""Counterexamples as files: an instance and a policy, which anyone can replay in fractions."""

from __future__ import annotations

import json
import reprlib
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from oracles import ExactLP
from oracles.arrays import Array, Ints, Mask
from ssplib.errors import InputError, listing, within
from ssplib.exact.instance_files import instance_from_json
from ssplib.exact.route_instance import RouteInstance
from ssplib.exact.set_instance import SetInstance
from ssplib.experiments.searn import Searn
from ssplib.limits import check_limit
from ssplib.routes.grid import Cell, Grid
from ssplib.routes.path_grid import decode, sweep
from ssplib.storage.atomic import FilePath, atomic_write
from ssplib.storage.json_text import json_ready, parse_json

from .auditing import audit, choices_regret, picks_regret
from .claims import CLAIMS
from .enumeration.brute import SOURCE, ordered_sets
from .enumeration.complete import make_book, make_grid, without_cycles

MAX_VERTICES = MAX_ACTIONS = 8
SET_CLAIMS = "smaller-set-constant", "rising-attention", "crossing-caps"


@dataclass(frozen=True)
class Replay:
    """A counterexample's regret, and what the false claim allows. The constants are refuted by equality."""

    regret: Fraction
    bound: Fraction
    refutes: bool


@dataclass(frozen=True)
class Counterexample:
    """A case that refutes a claim.

    Attributes:
        claim: the claim's name.
        instance: the problem.
        policy: for Path Grid, a list for each step but the last, with the next vertex from each vertex.
            For Set Select, each context's picks. None for the Searn-style baseline, which is trained anew.
    """

    claim: str
    instance: RouteInstance | SetInstance
    policy: Any

    def replay(self) -> Replay:
        """Run the product on the case, in fractions."""
        instance = self.instance
        if isinstance(instance, SetInstance) != (self.claim in SET_CLAIMS):
            raise InputError(f"a {type(instance).__name__} cannot refute {self.claim}")
        if isinstance(instance, SetInstance):
            return self._replay_sets(instance)
        if self.claim == "searn-consistency":
            # ExactLP has no regret on any problem that it is given.
            baseline = Searn(instance.graph, instance.source, instance.target, ExactLP(), forecaster=None)
            return _exceeds(instance.regret(baseline.fit(*instance.training_rows())), Fraction(0))
        return self._replay_grid(instance)

    def to_json(self) -> dict[str, Any]:
        return json_ready({"claim": self.claim, "instance": self.instance.to_json(), "policy": self.policy})

    def save(self, path: FilePath) -> None:
        """Write the file that `read_counterexample` and `ssplib-verify replay` take."""
        with atomic_write(path) as file:
            file.write(f"{json.dumps(self.to_json())}\n".encode())

    def _replay_sets(self, instance: SetInstance) -> Replay:
        if self.claim == "smaller-set-constant":
            result = audit(self.policy, instance)
            return _attains(result.regret, result.bounds["theorem"])
        # Picking in turn does not find the best set here, so every set is tried.
        check_limit("actions in a counterexample", instance.n_actions, MAX_ACTIONS)
        slots, best = instance.slots, []
        if slots.caps if self.claim == "rising-attention" else set(slots.attention) != {1}:
            raise InputError(f"an instance with both attention and caps cannot refute {self.claim}")
        for means, allowed in zip(instance.means, instance.allowed, strict=True):
            sets = ordered_sets(np.flatnonzero(allowed).tolist(), instance.size, slots.caps)
            best.append(max(slots.total([means[action] for action in picks]) for picks in sets))
        regret = instance.expectation(best) - instance.value(self.policy)
        return _exceeds(regret, picks_regret(self.policy, instance).bound)

    def _replay_grid(self, instance: RouteInstance) -> Replay:
        grid, means = self._grid(instance), np.array(instance.means)
        n = len(grid.network.nodes)

        def decide(cell: Cell, offers: Array, allowed: Mask) -> Ints:
            head = grid.target if cell.stage == 1 else self.policy[n - 1 - cell.stage][cell.vertex]
            return np.array([cell.heads.index(head)])

        stages = list(sweep(grid, means.T[:, None], None, decide))
        result = choices_regret(
            grid, stages, SOURCE, means, np.array(instance.probabilities), instance.allowed
        )
        if self.claim == "published-sampler":
            sampled = result.bound + (n - 1) * result.cells[n - 1, SOURCE]
            return _exceeds(result.walk_regret, (1 + n * (n - 3)) * sampled / (n * (n - 2)))
        if self.claim == "smaller-grid-constant":
            return _attains(result.walk_regret, result.bound)
        book, path = make_book(grid, means.T), without_cycles(grid, decode(stages, SOURCE, 1)[0][0].tolist())
        return _exceeds((book.cost(path) - book.shortest)[0], result.bound)

    def _grid(self, instance: RouteInstance) -> Grid:
        check_limit("vertices in a counterexample", n := len(instance.network.nodes), MAX_VERTICES)
        grid = make_grid(n)
        layout = (
            instance.network.edges,
            instance.source,
            instance.target,
            instance.allowed.sum(),
            len(instance.contexts),
        )
        if n < 3 or layout != (grid.network.edges, SOURCE, n - 1, n * (n - 1), 1):
            raise InputError("the instance must be a complete graph from vertex 0 to n - 1, with one context")
        steps = self.policy if isinstance(self.policy, list) and len(self.policy) == n - 2 else [None]
        if not all(
            isinstance(step, list) and len(step) == n and all(head in range(n) for head in step)
            for step in steps
        ):
            raise InputError(
                f"the policy must be {n - 2} lists of {n} vertices; got {reprlib.repr(self.policy)}"
            )
        return grid


def read_counterexample(path: FilePath) -> Counterexample:
    """Read a file that `ssplib-verify --counterexamples FOLDER` wrote."""
    try:
        document = parse_json(Path(path).read_bytes(), path, parse_float=Decimal)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with within(path):
        return counterexample_from_json(document)


def counterexample_from_json(document: Any) -> Counterexample:
    if not isinstance(document, dict) or set(document) != {"claim", "instance", "policy"}:
        raise InputError("a counterexample must be an object with 'claim', 'instance' and 'policy'")
    if document["claim"] not in (refuted := [name for name, claim in CLAIMS.items() if not claim.is_true]):
        raise InputError(f"claim must be one of {listing(refuted)}; got {reprlib.repr(document['claim'])}")
    return Counterexample(document["claim"], instance_from_json(document["instance"]), document["policy"])


def _exceeds(regret: Fraction, bound: Fraction) -> Replay:
    return Replay(regret, bound, regret > bound)


def _attains(regret: Fraction, bound: Fraction) -> Replay:
    return Replay(regret, bound, regret == bound > 0)
