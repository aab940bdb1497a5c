"""How a member with a model for each item is tried: on a sample of the items, with every fold in one pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...data import Log
from ..folds import Folds
from ..protocol import Forecast
from ..search import LEAST_GAIN, Search, Trial
from ..stack import Stack
from ..validation import has_sums
from .cells import Cells
from .levels import with_level
from .linear import Linear
from .links import LinkName, suitable_links
from .model import ItemRegressions
from .own_features import OwnFeatures
from .problem import Fits, Method, Problem
from .projection import Projection, long_categories
from .totals import credits

# Items that are fitted one by one: any number up to the first, and up to the second with enough pairs each.
FEW_ITEMS, MOST_ITEMS, PAIRS_AN_ITEM = 1_000, 20_000, 20
MOST_CELLS = 300_000_000
SLOW, SLOW_PAYS = 0.3, 0.97
PENALTY_STEP, CONSTANT = 4.0, 1e6
# A link stays in the running while its linear model's loss is within this factor of the best.
CONTENDING = 1.25
# Each model is another pass over all the items at every prediction, so on a city a second must do far more.
MANY_ITEMS, LEAST_GAIN_WHEN_MANY = 1_500, 0.15


class PerItem:
    """A forecaster that fits each item's own rows. In a stack, such members share one `ItemSearch`."""

    def fit(self, log: Log) -> Forecast:
        return Stack([self]).fit(log)

    def suits(self, log: Log) -> bool:
        width = log.features.shape[1] - sum(long_categories(log).values())
        if not (width or OwnFeatures.are_named(log)) or len(log) * min(width, 400) > MOST_CELLS:
            return False
        if log.n_items <= FEW_ITEMS or (log.totals is None and log.observed.is_complete(log.n_items)):
            return True
        return not has_sums(log) and log.n_items <= min(MOST_ITEMS, len(log.items) / PAIRS_AN_ITEM)

    def propose(self, search: Search) -> None:
        if ItemSearch not in search.shared:
            search.shared[ItemSearch] = ItemSearch(search)
        if (items := search.shared[ItemSearch]).is_worthwhile:
            self.explore(items)

    def explore(self, search: ItemSearch) -> None:
        """Attempt some settings."""
        raise NotImplementedError


class ItemSearch:
    """The problem that the members share, and the sample of it on which they are tried."""

    def __init__(self, search: Search) -> None:
        log, validation = search.log, search.validation
        # Wide context keeps somewhat fewer components than an item has observations to spend on them.
        width = int(
            np.clip(min(len(log.items) / log.n_items * 2 / 3, np.sqrt(4e10 / len(log.items))), 32, 400)
        )
        is_ordered = bool(validation.folds.forward)
        projection = Projection.learn(log, width, search.seed, SLOW if is_ordered else None)
        inputs = projection.inputs(log)
        values = log.appeals if log.totals is None else credits(log, inputs.components)
        cells, self.links = Cells.of(log, values), suitable_links(log)
        self.is_whole = len(validation.places) == len(log.items)
        self.sample = cells if self.is_whole else Cells.of(log, values, validation.places)
        self.sample = self.sample.singly() if self.links == ["logit"] else self.sample
        self._order = self.sample.find(validation.rows, validation.items)
        # A penalty is noise variance over signal variance, and log odds vary more than they are noisy.
        self.first_penalty = 0.25 if self.links == ["logit"] else 4.0
        self._local_penalty = 8 * self.first_penalty
        self.search, self.problem = search, Problem(log, inputs, cells, validation.folds, search.seed)
        if cells.blocks and projection.weights is not None and not projection.weights.all():
            # Features that move slowly fit slow noise by chance, so they must earn their place.
            fuller = Projection.learn(log, width, search.seed, 1)
            rival = Problem(log, fuller.inputs(log), cells, validation.folds, search.seed)
            if self._linear_loss(rival) < SLOW_PAYS * self._linear_loss(self.problem):
                projection, self.problem = fuller, rival
        if (
            log.schema.network is None
            and cells.is_thin
            and (level := with_level(self.problem.inputs, log, values))
        ):
            projection = replace(projection, level=level)
            self.problem = Problem(log, projection.inputs(log), cells, validation.folds, search.seed)
        self.projection = projection
        self.final = (
            replace(self.problem, folds=Folds(validation.folds.slices))
            if validation.folds.forward > 1
            else self.problem
        )
        inputs = self.problem.inputs
        self.is_worthwhile = (
            bool(cells.blocks) and (inputs.components.any() or inputs.own is not None) and self.least_loss > 0
        )
        self._linear: tuple[list[LinkName], float] | None = None

    @property
    def least_loss(self) -> float:
        return min(self.search.validation.loss(trial.held_out) for trial in self.search.trials)

    def attempt(self, member: object, method: Method) -> float:
        """Add a trial to the stack's search, and return its loss."""
        if isinstance(method, Linear) and not method.local_penalty:
            method = replace(method, local_penalty=self._local_penalty)
        fits = method.fit(self.problem, self.sample)
        known = fits if self.is_whole and self.final is self.problem else None
        least = LEAST_GAIN_WHEN_MANY if self.sample.n_items > MANY_ITEMS else LEAST_GAIN
        name, job = (
            member if isinstance(member, str) else type(member).__name__,
            partial(_finish, self.projection, method, self.final, known),
        )
        self.search.trials.append(trial := Trial(name, fits.held_out[self._order], [job], least))
        return self.search.validation.loss(trial.held_out)

    def tune(
        self, member: object, method: Callable[[float], Method], penalty: float, known: float = 0
    ) -> tuple[float, float]:
        """Walk downhill from a penalty, whose loss may be `known`. Returns the least loss and its penalty."""
        best, start = known or self.attempt(member, method(penalty)), penalty
        for step in (PENALTY_STEP, 1 / PENALTY_STEP):
            for _ in range(4):
                if (loss := self.attempt(member, method(penalty * step))) >= best:
                    break
                gain, best, penalty = 1 - loss / best, loss, penalty * step
                if gain < 2 * LEAST_GAIN:
                    break
            if penalty != start:
                break
        return best, penalty

    def linear_models(self) -> tuple[list[LinkName], float]:
        """Try them, once. Returns the links worth going on with, best first, and their penalty."""
        if self._linear is None:
            first, validation = self.links[min(1, len(self.links) - 1)], self.search.validation
            if "log" in self.links:
                validation.discount_large_values(
                    Linear(first, 4.0, local_penalty=self._local_penalty)
                    .fit(self.problem, self.sample)
                    .held_out[self._order]
                )
            # A thinly seen item's plain mean would credit it with the rows that it happened to be seen in.
            if self.problem.cells.is_thin:
                self.attempt("Ridge", Linear(self.links[0], CONSTANT))
            self.constant_loss = self.least_loss
            best, penalty = self.tune("Ridge", partial(Linear, first), self.first_penalty)
            if self.problem.inputs.own is not None:
                best, self._local_penalty = self.tune(
                    "Ridge",
                    lambda local: Linear(first, penalty, local_penalty=local),
                    self._local_penalty,
                    best,
                )
            losses = {
                link: best if link == first else self.attempt("Ridge", Linear(link, penalty))
                for link in self.links
            }
            ranked, self.linear_loss = sorted(losses, key=losses.__getitem__), self.least_loss
            self._linear = (
                [link for link in ranked if losses[link] <= CONTENDING * losses[ranked[0]]],
                penalty,
            )
        return self._linear

    def _linear_loss(self, problem: Problem) -> float:
        fits = Linear(self.links[0], self.first_penalty, local_penalty=self._local_penalty).fit(
            problem, self.sample
        )
        return self.search.validation.loss(fits.held_out[self._order])


def _finish(projection: Projection, method: Method, problem: Problem, fits: Fits | None) -> list[Forecast]:
    fits = fits or method.fit(problem, problem.cells)
    return [ItemRegressions(projection, (fits.model(fit),), (1.0,)) for fit in range(problem.n_fits)]
