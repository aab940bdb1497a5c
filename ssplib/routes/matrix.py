"""The costs between stops, as the command prints and writes them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from oracles.arrays import Floats

from ..files.outputs import write_result
from ..storage.atomic import FilePath


@dataclass(frozen=True)
class StopMatrix:
    """The cost from each stop to each other, and infinity where there is no route."""

    nodes: list[Any]
    costs: Floats

    def to_json(self) -> dict[str, Any]:
        """Plain data, with None where there is no route."""
        return {
            "nodes": self.nodes,
            "costs": np.where(np.isinf(self.costs), np.array(None), self.costs).tolist(),
        }

    def rows(self) -> list[list[Any]]:
        """A header, and then a row for each stop that a route starts from."""
        return [
            ["from", *self.nodes],
            *([node, *row] for node, row in zip(*self.to_json().values(), strict=True)),
        ]

    def save(self, path: FilePath) -> None:
        """Write a .csv or .json file, atomically."""
        write_result(path, self.to_json, self.rows)
