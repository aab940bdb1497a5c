"""A small stochastic routing problem, its optimal policy, and the exact regret of any other."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import networkx as nx
import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..errors import InputError, listing, within
from ..graphs.finder import finder
from ..graphs.network import Network, edge_name
from ..storage.json_text import json_ready
from .instance import Context, Instance, json_label
from .numbers import as_list, rounded
from .path import PathSolution, solve_paths


@dataclass(frozen=True)
class OptimalRoutes:
    """The optimal policy of a route instance.

    Attributes:
        contexts: the shortest path under each context's mean costs, with its certificate.
        cost, exact_cost: the expected cost as the nearest float, and as a fraction.
    """

    contexts: list[PathSolution]
    cost: float
    exact_cost: Fraction

    @property
    def policy(self) -> list[list[Hashable]]:
        """The nodes of each context's path."""
        return [solution.path for solution in self.contexts]

    def to_json(self) -> dict[str, Any]:
        """The policy as plain data, with exact numbers as text such as "3/10"."""
        contexts = [solution.to_json() for solution in self.contexts]
        return json_ready(vars(self) | {"contexts": contexts, "policy": self.policy})


class RouteInstance(Instance):
    """Routing from source to target, where a context is seen first and the edge costs are drawn after.

    Scenarios give costs in `list(graph.edges)` order, or by edge. An edge is a tuple or a name `u->v`.
    A decision is a walk, as its nodes or as its edges; only edges can choose between parallel ones.
    """

    JSON_KEYS = ("costs", "closed")

    def __init__(
        self, graph: nx.Graph, source: Hashable, target: Hashable, contexts: Sequence[Context]
    ) -> None:
        self.network = Network.from_graph(graph)
        self._ends = self.network.vertex(source, "source"), self.network.vertex(target, "target")
        self.graph, (self.source, self.target) = graph.copy(), (self.network.nodes[end] for end in self._ends)
        super().__init__(contexts, self.network.edges)

    def solve(self) -> OptimalRoutes:
        """The optimal policy. A context with no open route, or with a negative mean cycle, is an error."""
        rows = np.where(self.allowed, np.array(self.means, dtype=object), np.array(None)).tolist()
        try:
            solutions = solve_paths(self.network, rows, *self._ends)
        except InputError:
            # One LP holds all the contexts, so find the one at fault.
            for number, row in enumerate(rows):
                with within(f"context {number}"):
                    solve_paths(self.network, [row], *self._ends)
            raise
        cost = self.expectation([solution.exact_cost for solution in solutions])
        return OptimalRoutes(solutions, rounded(cost), cost)

    def regret(self, policy: Any) -> Fraction:
        """A policy's exact expected cost above the optimal policy's. See `decisions` for what a policy is."""
        return self.value(policy) - self._least_cost

    def training_rows(self) -> tuple[Floats, Floats]:
        """`X` and `costs` for `PathGrid.fit`, whose mean in each context is the instance's."""
        X, costs, allowed = self._repeated_rows()
        return X, np.where(allowed, costs, np.inf)

    def to_json(self) -> dict[str, Any]:
        network = self.network
        for label in (*network.nodes, *network.edges):
            if json_label(json_ready(label)) != label:
                raise InputError(
                    f"JSON cannot hold {label!r}: use text, whole numbers or tuples of them as nodes"
                )
        document = {
            "source": self.source,
            "target": self.target,
            "directed": network.directed,
            "nodes": network.nodes,
            "no_through": list(compress(network.nodes, ~network.through)),
            "edges": network.edges,
            "contexts": self._json_contexts(),
        }
        return json_ready(document)

    def match(self, network: Network) -> tuple[Ints, Hashable, Hashable]:
        """For a model's network: the column here of each of its edges, and its labels for source and target.

        They are matched by name, because files keep neither the order of edges nor the types of nodes.
        """
        names = [edge_name(edge) for edge in network.edges]
        columns = [finder(self.network).number(name) for name in names]
        same_edges = set(columns) == set(range(len(self.network.edges)))
        if not same_edges or len(network.tails) != len(self.network.tails):
            own = listing(map(edge_name, self.network.edges))
            raise InputError(f"the model's edges are {listing(names)}, and the instance's are {own}")
        labels = {str(node): node for node in network.nodes}
        source, target = (labels.get(str(end), end) for end in (self.source, self.target))
        return np.array(columns, int), source, target

    @cached_property
    def _least_cost(self) -> Fraction:
        return self.solve().exact_cost

    def _predict(self, estimator: Any) -> Any:
        if not hasattr(estimator, "network_"):
            return estimator.predict(self.X, closed=~self.allowed)
        columns, source, target = self.match(estimator.network_)
        routes = estimator.predict_edges(self.X, ~self.allowed[:, columns], source, target)
        own = {
            edge_name(edge): edge for edge in map(self.network.oriented_edge, range(len(self.network.tails)))
        }
        return [route and [own[edge_name(edge)] for edge in route] for route in routes]

    def _column(self, label: Any) -> int:
        return finder(self.network).only(label, self._matching(label))

    def columns_used(self, decision: Any, allowed: Mask) -> list[int]:
        steps = as_list(decision, "a route")
        edges = list(pairwise(steps)) if steps and self._is_node(steps[0]) else steps
        here, used = self.source, []
        for edge in edges:
            numbers = [number for number in self._matching(edge) if allowed[number]]
            if not numbers:
                raise InputError(f"edge {edge!r} is closed")
            if not isinstance(edge, tuple | list) or edge[0] != here:
                raise InputError(f"edge {edge!r} does not start at {here!r}, where the route is")
            here = edge[1]
            if here != self.target and not self.network.through[self.network.vertex(here)]:
                raise InputError(f"routes may not pass through {here!r}")
            used.append(finder(self.network).only(edge, numbers))
        if here != self.target or (steps and not edges and steps[0] != self.source):
            raise InputError(f"{steps!r} does not lead from {self.source!r} to {self.target!r}")
        return used

    def _is_node(self, step: Any) -> bool:
        return step in self.graph or not isinstance(step, tuple | list)

    def _matching(self, edge: Any) -> list[int]:
        with suppress(TypeError):
            if numbers := finder(self.network).matching(tuple(edge) if isinstance(edge, list) else edge):
                return numbers
        raise InputError(f"there is no edge {edge!r}; the edges are {listing(self.network.edges)}")
