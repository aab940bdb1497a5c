"""The data of one job, held together so that it can be split by rows."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.special import expit

from oracles.arrays import Floats, Matrix

from ..context import count_rows
from ..context.scaling import dense
from ..context.table import as_frame
from ..errors import InputError
from ..sets.arguments import forbidden_matrix
from ..sets.inputs import make_log

LOG_FIELDS = "shown", "propensities", "allowed", "slot_probabilities"


@dataclass(frozen=True, eq=False)
class RouteProblem:
    """Rows of a routing job in time order, as `PathGrid` takes them. `problem[a:b]` is some of the rows.

    Attributes:
        means: rows x edges, the true mean costs, if they are known.
    """

    graph: nx.Graph
    source: Hashable
    target: Hashable
    X: Any
    costs: Any
    means: Floats | None = None

    def __len__(self) -> int:
        return count_rows(self.X)

    def __getitem__(self, rows: slice) -> RouteProblem:
        return replace(self, **{name: _take(getattr(self, name), rows) for name in ("X", "costs", "means")})


@dataclass(frozen=True)
class TrueRewards:
    """Every action's true reward in every row, in a form that need not be rows x actions.

    With `loadings` (k x actions) they are the click rates `expit(factors @ loadings)`. Without, `factors`
    holds the rewards themselves, such as a table of labels.
    """

    factors: Matrix
    loadings: Floats | None = None

    def __getitem__(self, rows: slice) -> TrueRewards:
        return replace(self, factors=self.factors[rows])

    def table(self) -> Floats:
        """Rows x actions. Take some rows first if that is large."""
        if self.loadings is None:
            return dense(self.factors).astype(float)
        return expit(self.factors @ self.loadings)


@dataclass(frozen=True, eq=False)
class SetProblem:
    """Rows of a log in time order, as `SetSelect.fit` takes them. `problem[a:b]` is some of the rows.

    Attributes:
        allowed: rows x actions, boolean; or one such row for all.
        forbidden: a sparse rows x actions mask, or lists of actions.
        actions: the name of each action.
        truth: the true rewards, if they are known.
    """

    size: int
    X: Any
    rewards: Any
    shown: Any = None
    propensities: Any = None
    allowed: Any = None
    forbidden: Any = None
    slot_probabilities: Any = None
    action_features: Any = None
    actions: Sequence[Any] | None = None
    truth: TrueRewards | None = None

    def __len__(self) -> int:
        return count_rows(self.X)

    def __getitem__(self, rows: slice) -> SetProblem:
        parts = {name: _take(getattr(self, name), rows) for name in ("X", "rewards", "truth", *LOG_FIELDS)}
        parts["forbidden"] = _take(forbidden_matrix(self.forbidden, len(self)), rows)
        if not sparse.issparse(self.allowed) and np.ndim(self.allowed) == 1:
            parts["allowed"] = self.allowed
        return replace(self, **parts, actions=range(self.n_actions) if self.actions is None else self.actions)

    @cached_property
    def n_actions(self) -> int:
        """The number of actions, which some of the rows alone might not show."""
        return make_log(**self.log).n_actions if self.actions is None else len(self.actions)

    @property
    def log(self) -> dict[str, Any]:
        """The keyword arguments that `SetSelect.fit` and `evaluate_sets` share."""
        return {name: getattr(self, name) for name in ("X", "rewards", "forbidden", *LOG_FIELDS)}


def read_problem(
    table: Any,
    source: Any = None,
    target: Any = None,
    size: int | None = None,
    show_layout: Callable[[Any], None] = lambda _: None,
    **how: Any,
) -> RouteProblem | SetProblem:
    """A file or frame as a problem. `how` goes to `read_observations`, or with a size to `read_log`."""
    from ..files.graphs.opening import find_node
    from ..files.logs import read_log
    from ..files.observations import read_observations

    if size is not None and source is None and target is None:
        log = read_log(table, **how)
        show_layout(log.layout)
        extras: dict[str, Any] = {"action_features": log.action_features, "actions": log.layout.actions}
        return SetProblem(size, log.X, **log.feedback(), **extras)
    if size is None and source is not None and target is not None:
        rows = read_observations(table, **how)
        show_layout(rows.layout)
        ends = find_node(rows.graph, str(source), "source"), find_node(rows.graph, str(target), "target")
        return RouteProblem(rows.graph, *ends, rows.X, rows.costs)
    raise InputError("give a source and a target for a table of edge costs, or else a size for a log")


def _take(value: Any, rows: slice) -> Any:
    if value is None:
        return None
    if (frame := as_frame(value)) is not None:
        # Slicing a frame with no columns leaves its height as it was.
        return frame[rows].to_native() if frame.columns else np.empty(frame.shape)[rows]
    return sparse.csr_array(value)[rows] if sparse.issparse(value) else value[rows]
