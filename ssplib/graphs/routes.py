"""A route for each of many rows, stored as arcs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oracles.arrays import Floats, Ints, Mask

from .network import Edge, Network
from .once import per_network


@dataclass(frozen=True)
class Routes:
    """Row i's route leaves `sources[i]` by `arcs[starts[i]:starts[i + 1]]`, if `found[i]`."""

    network: Network
    sources: Ints
    arcs: Ints
    starts: Ints
    found: Mask

    @classmethod
    def from_lists(
        cls, network: Network, sources: ArrayLike, routes: Sequence[Sequence[int] | None]
    ) -> Routes:
        """Collect lists of arcs, with None for a row that has no route. One source may serve all rows."""
        arcs = np.fromiter(chain.from_iterable(route or () for route in routes), dtype=np.int64)
        lengths = np.array([-1 if route is None else len(route) for route in routes], np.int64)
        return cls.from_lengths(network, np.full(len(routes), sources, np.int64), arcs, lengths)

    @classmethod
    def from_edges(
        cls, network: Network, sources: ArrayLike, routes: Sequence[Sequence[Edge] | None]
    ) -> Routes:
        """The reverse of `edges`."""
        arcs = {network.oriented_edge(arc): arc for arc in range(len(network.tails))}
        numbers = [None if route is None else [arcs[edge] for edge in route] for route in routes]
        return cls.from_lists(network, sources, numbers)

    @classmethod
    def from_lengths(cls, network: Network, sources: Ints, arcs: Ints, lengths: Ints) -> Routes:
        """Split `arcs` into rows of these lengths. A negative length is a row that has no route."""
        starts = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(np.maximum(lengths, 0), out=starts[1:])
        return cls(network, sources, arcs, starts, lengths >= 0)

    @classmethod
    def join(cls, parts: Sequence[Routes]) -> Routes:
        """Put batches of rows end to end."""
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((part.sources, part.arcs, part.lengths, part.found) for part in parts), strict=True)
        sources, arcs, lengths, found = map(np.concatenate, columns)
        return cls.from_lengths(parts[0].network, sources, arcs, np.where(found, lengths, -1))

    def __len__(self) -> int:
        return len(self.found)

    @property
    def lengths(self) -> Ints:
        """How many arcs each route has."""
        return np.diff(self.starts)

    @property
    def arc_rows(self) -> Ints:
        """The row of each of `arcs`."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def arc_edges(self) -> Ints:
        """The edge of each of `arcs`."""
        return self.network.arc_edges[self.arcs]

    def take(self, rows: Ints | Mask | slice) -> Routes:
        """Some rows, in the order given."""
        lengths = self.lengths[rows]
        starts = np.append(0, np.cumsum(lengths))
        steps = np.arange(starts[-1]) + np.repeat(self.starts[:-1][rows] - starts[:-1], lengths)
        return Routes(self.network, self.sources[rows], self.arcs[steps], starts, self.found[rows])

    def nodes(self) -> list[list[Any] | None]:
        """Each route as a list of nodes, or None."""
        vertices = np.insert(self.network.heads[self.arcs], self.starts[:-1], self.sources)
        return self._split(_labels(self.network), vertices, self.starts + np.arange(len(self) + 1))

    def edges(self) -> list[list[Edge] | None]:
        """Each route as a list of edges in the direction of travel, or None."""
        used, numbers = np.unique(self.arcs, return_inverse=True)
        labels = np.fromiter(map(self.network.oriented_edge, used.tolist()), object, len(used))
        return self._split(labels, numbers, self.starts)

    def costs(self, edge_costs: Floats) -> Floats:
        """Each route's total under `edge_costs` (rows x edges, or 1 x edges), and NaN where there is none."""
        rows = self.arc_rows
        totals = np.bincount(rows, edge_costs[rows if len(edge_costs) != 1 else 0, self.arc_edges], len(self))
        return np.where(self.found, totals, np.nan)

    def usage(self) -> Ints:
        """How many times each edge is used."""
        return np.bincount(self.arc_edges, minlength=len(self.network.edges))

    def _split(self, labels: Any, numbers: Ints, starts: Ints) -> list[list[Any] | None]:
        spans = zip(pairwise(starts.tolist()), self.found.tolist(), strict=True)
        return [labels[numbers[start:stop]].tolist() if found else None for (start, stop), found in spans]


@per_network
def _labels(network: Network) -> Any:
    return np.fromiter(network.nodes, object, len(network.nodes))
