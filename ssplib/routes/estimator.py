"""`PathGrid`, the scikit-learn estimator around a `RouteModel`."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import networkx as nx
import numpy as np
from sklearn.utils.metadata_routing import UNUSED

from oracles.arrays import Floats
from oracles.guided import Guided
from oracles.protocol import Oracle, seeded

from ..data import Requests
from ..errors import InputError, note
from ..estimator import DecisionEstimator
from ..files.arguments import weighted
from ..graphs.network import Edge, Network
from ..graphs.routes import Routes
from ..parallel import one_blas_thread, workers
from .arrays import is_matrix, route_log, route_requests
from .decisions import RouteDecisions
from .endpoints import is_by_row, vertices
from .evaluation import route_score, travel_time_figures
from .fitting import fit_routes
from .gate import train_gated
from .model import RouteModel


class PathGrid(DecisionEstimator):
    """Learn which route to take and how long it takes, from past trips or edge costs and their context.

    Args:
        graph: any NetworkX graph; by default the log's own. A node with the attribute `through=False` can
            only start or end a route.
        source: where routes start, unless a prediction is given another.
        target: where they end, or a list of such nodes. The oracle corrects the forecast's routes to these.
        oracle: the cost-sensitive learner for each cell; `Guided()` by default.
        forecaster: "auto", a `Forecaster`, a scikit-learn regressor, or None for the published algorithm.
        random_state: the seed for every part that was given none.
        n_jobs: how many of the forecaster's members, and then of the targets, joblib fits at once.
    """

    model_: RouteModel
    _train = staticmethod(train_gated)
    # `costs` is scikit-learn's `y`, and no metadata to route.
    __metadata_request__fit: ClassVar[dict[str, str]] = {"costs": UNUSED}
    __metadata_request__score: ClassVar[dict[str, str]] = {"costs": UNUSED}

    def __init__(
        self,
        graph: nx.Graph | None = None,
        source: Hashable = None,
        target: Hashable | list[Hashable] = None,
        oracle: Oracle | None = None,
        forecaster: Any = "auto",
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.graph = graph
        self.source = source
        self.target = target
        self.oracle = oracle
        self.forecaster = forecaster
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(self, X: Any, costs: Any = None, sample_weight: Any = None) -> Self:
        """Learn from a log, or from `X` and `costs`. Rows that have no time must be in time order.

        Args:
            X: a `Log`, a file or a frame of observations, or a list of those. Beside `costs`, it is rows x
                features, as an array, a sparse matrix or a frame; `name@u->v` belongs to one edge.
            costs: rows x edges in `list(graph.edges)` order, or a frame with `u->v` columns.
                NaN is a cost that was not observed, and inf an edge that was closed.
            sample_weight: how much each row counts.
        """
        oracle = seeded(Guided() if self.oracle is None else self.oracle, self.random_state)
        log = weighted(route_log(X, costs, network=self.graph), sample_weight)
        source, targets = self._named_ends(log.schema.network)
        if not targets and (self.oracle is not None or self.forecaster is None):
            note("No target was named, so no oracle is trained: routes follow the forecast or mean costs.")
        with workers(self.n_jobs):
            learners = oracle, self.forecaster, self.random_state
            self.model_ = fit_routes(log, source, targets, *learners, self._train)
        return self

    def predict(
        self, X: Any, closed: Any = None, source: Any = None, target: Any = None
    ) -> list[list[Any] | None]:
        """A simple route for each row as a list of nodes, or None where no route is open.

        Args:
            X: rows x features, as in `fit`.
            closed: rows x edges, boolean, or a frame with a `u->v` column for each edge that may be closed.
            source, target: a node or (latitude, longitude), or a list of one a row. One row of `X` serves
                a list of any length.
        """
        return self.routes(X, closed, source, target).nodes()

    def routes(self, X: Any, closed: Any = None, source: Any = None, target: Any = None) -> Routes:
        """The same routes as arcs, for pricing and counting them."""
        return self.fitted.routes(self.requests(X, closed), source, target)

    def predict_edges(
        self, X: Any, closed: Any = None, source: Any = None, target: Any = None
    ) -> list[list[Edge] | None]:
        """The same routes as lists of edges, with keys in a multigraph."""
        return self.routes(X, closed, source, target).edges()

    def predict_walks(
        self, X: Any, closed: Any = None, source: Any = None, target: Any = None
    ) -> list[list[Any] | None]:
        """The raw walks that the regret theorem speaks of: the nodes visited, with any cycles left in."""
        return self.fitted.search(self.requests(X, closed), source, target, walks=True)[0].nodes()

    def decide(
        self, requests: Any, source: Any = None, target: Any = None, confidence: float = 0.9
    ) -> RouteDecisions:
        """A route, `eta`, `low` and `high` for each row of a file, a frame, a dict or a list of dicts.

        Rows may have `source`, `target` and `closed`. The range holds the share `confidence` of trips.
        """
        return self.fitted.decide(
            self.requests(requests) if is_matrix(requests) else requests, source, target, confidence
        )

    def eta(self, plans: Any, confidence: float = 0.9) -> RouteDecisions:
        """`eta`, `low` and `high` of given routes: a row a trip, with its `edges` or `route` and context."""
        return self.fitted.eta(plans, confidence)

    def predict_costs(self, X: Any) -> Floats:
        """The forecast mean cost, rows x edges."""
        return self.fitted.costs(self.requests(X))

    def matrix(self, X: Any, sources: Any, targets: Any = None, closed: Any = None) -> Floats:
        """The mean cost from each source to each target under one row of `X`; inf where there is no route."""
        return self.fitted.matrix(self.requests(X, closed), sources, targets)

    def score(self, X: Any, costs: Any = None, sample_weight: Any = None) -> float:
        """Minus the routes' mean cost, over all named targets. With none, minus the error of `eta`."""
        model = self.fitted
        log = model.encode(weighted(route_log(X, costs, schema=model.schema), sample_weight))
        if not model.policies and (error := travel_time_figures(model, log)["eta_error"]) is not None:
            return -error
        targets = [model.network.nodes[target] for target in model.policies] or [None]
        return float(np.mean([route_score(model, log, target) for target in targets]))

    def requests(self, X: Any, closed: Any = None) -> Requests:
        """The arguments of a prediction, encoded as the methods of `model_` take them."""
        return self.fitted.encode(route_requests(X, closed, self.fitted.schema))

    def summary(self) -> dict[str, Any]:
        """What was learned from what, as plain data."""
        return self.fitted.summary()

    @property
    def network_(self) -> Network:
        """The graph as arrays."""
        return self.fitted.network

    @property
    def mean_costs_(self) -> Floats:
        """Each edge's mean cost in training."""
        return self.fitted.mean_costs

    @property
    def unobserved_edges_(self) -> list[Edge]:
        """The edges with no reading and no attributes. A route takes one only when it has no other way."""
        return [self.network_.edges[edge] for edge in self.fitted.unobserved]

    def _named_ends(self, network: Any) -> tuple[int, list[int]]:
        if is_by_row(self.source):
            raise InputError("source is one node; give each row its own when predicting")
        if is_by_row(self.target) and not len(self.target):  # type: ignore[arg-type]
            raise InputError("target is an empty list; name at least one node, or leave it out")
        targets = dict.fromkeys(vertices(network, self.target, "target").tolist())
        return int(vertices(network, self.source, "source")[0]), [end for end in targets if end >= 0]
