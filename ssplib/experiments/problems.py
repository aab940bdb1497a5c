"""A problem as arrays, with its truth if that is known: what the generators make."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.special import expit

from oracles.arrays import Floats, Matrix

from ..data.matrices import dense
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
        return np.shape(self.X)[0]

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

    def __getitem__(self, rows: Any) -> TrueRewards:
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
        return np.shape(self.X)[0]

    def __getitem__(self, rows: slice) -> SetProblem:
        parts = {name: _take(getattr(self, name), rows) for name in ("X", "rewards", "truth", *LOG_FIELDS)}
        parts["forbidden"] = _take(forbidden_matrix(self.forbidden, len(self)), rows)
        if not sparse.issparse(self.allowed) and np.ndim(self.allowed) == 1:
            parts["allowed"] = self.allowed
        return replace(self, **parts, actions=range(self.n_actions) if self.actions is None else self.actions)

    @cached_property
    def n_actions(self) -> int:
        """The number of actions, which some of the rows alone might not show."""
        return make_log(**self.log).n_items if self.actions is None else len(self.actions)

    @property
    def log(self) -> dict[str, Any]:
        """The keyword arguments that `SetSelect.fit` and `evaluate_sets` share."""
        return {name: getattr(self, name) for name in ("X", "rewards", "forbidden", *LOG_FIELDS)}


def _take(value: Any, rows: slice) -> Any:
    if value is None:
        return None
    if hasattr(value, "columns") and not len(value.columns):
        return np.empty(value.shape)[rows]  # slicing a frame with no columns leaves its height as it was
    return sparse.csr_array(value)[rows] if sparse.issparse(value) else value[rows]
