"""How a member with a model for each item is tried: on a sample of the items, with every fold in one pass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from oracles.arrays import Floats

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
from .projection import MAX_WIDTH, Projection, long_categories
from .totals import credits

# Items that are fitted one by one: any number up to the first, and up to the second with enough pairs each.
FEW_ITEMS, MOST_ITEMS, PAIRS_AN_ITEM = 1_000, 20_000, 20
MOST_CELLS, MAX_WORK, MIN_WIDTH = 300_000_000, 4e10, 32
# A feature is slow past this `slowness`, and slow ones are kept if they cut the loss to this share.
SLOW, SLOW_PAYS = 0.3, 0.97
PENALTY_STEP = 4.0
CONSTANT = 1e6  # a penalty that leaves each item the pooled slopes and an intercept of its own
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
        if not (width or OwnFeatures.are_named(log)) or len(log) * min(width, MAX_WIDTH) > MOST_CELLS:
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
        self.search, self.links, self.least_loss = search, suitable_links(log), np.inf
        # A penalty is noise variance over signal variance, and log odds vary more than they are noisy.
        self.first_penalty = 0.25 if self.links == ["logit"] else 4.0
        self._local_penalty = 8 * self.first_penalty
        self._linear: tuple[list[LinkName], float] | None = None

        self.projection = self._projection(SLOW if validation.folds.forward else None)
        inputs = self.projection.inputs(log)
        values = log.appeals if log.totals is None else credits(log, inputs.components)
        cells, is_whole = Cells.of(log, values), len(validation.places) == len(log.items)
        sample = cells if is_whole else Cells.of(log, values, validation.places)
        self.sample = sample.singly() if self.links == ["logit"] else sample
        self._order = self.sample.find(validation.rows, validation.items)
        self.problem = Problem(log, inputs, cells, validation.folds, search.seed)
        self._reuses_fits = is_whole and validation.folds.forward <= 1
        if cells.blocks:
            self._complete_projection(values)
        varies = self.problem.inputs.components.any() or inputs.own is not None
        self.is_worthwhile = cells.blocks and varies and validation.loss(search.trials[0].held_out) > 0

    def attempt(self, member: object, method: Method) -> float:
        """Add a trial to the stack's search, and return its loss."""
        if isinstance(method, Linear) and not method.local_penalty:
            method = replace(method, local_penalty=self._local_penalty)
        fits = method.fit(self.problem, self.sample)
        name = member if isinstance(member, str) else type(member).__name__
        job = partial(_finish, self.projection, method, self._final, fits if self._reuses_fits else None)
        least = LEAST_GAIN_WHEN_MANY if self.sample.n_items > MANY_ITEMS else LEAST_GAIN
        self.search.trials.append(trial := Trial(name, fits.held_out[self._order], [job], least))
        loss = self.search.validation.loss(trial.held_out)
        self.least_loss = min(self.least_loss, loss)
        return loss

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
            self.constant_loss = min(self.least_loss, validation.loss(self.search.trials[0].held_out))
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

    @cached_property
    def _final(self) -> Problem:
        """The problem with each fold held out in turn, as a cross-fit needs."""
        folds = self.problem.folds
        return self.problem.with_folds(Folds(folds.slices)) if folds.forward > 1 else self.problem

    def _projection(self, slowest: float | None) -> Projection:
        # Wide context keeps somewhat fewer components than an item has observations to spend on them.
        log = self.search.log
        width = min(len(log.items) / log.n_items * 2 / 3, np.sqrt(MAX_WORK / len(log.items)))
        return Projection.learn(log, int(np.clip(width, MIN_WIDTH, MAX_WIDTH)), self.search.seed, slowest)

    def _complete_projection(self, values: Floats) -> None:
        """Add the slow features and the rows' level, where they help."""
        log, problem = self.search.log, self.problem
        if self.projection.weights is not None and not self.projection.weights.all():
            # Features that move slowly fit slow noise by chance, so they must earn their place.
            rival = problem.with_inputs((fuller := self._projection(1)).inputs(log))
            if self._linear_loss(rival) < SLOW_PAYS * self._linear_loss(problem):
                self.projection, self.problem = fuller, rival
        is_shop = log.schema.network is None and problem.cells.is_thin
        if is_shop and (level := with_level(self.problem.inputs, log, values)):
            self.projection = replace(self.projection, level=level)
            self.problem = problem.with_inputs(self.projection.inputs(log))

    def _linear_loss(self, problem: Problem) -> float:
        fits = Linear(self.links[0], self.first_penalty, local_penalty=self._local_penalty).fit(
            problem, self.sample
        )
        return self.search.validation.loss(fits.held_out[self._order])


def _finish(projection: Projection, method: Method, problem: Problem, fits: Fits | None) -> list[Forecast]:
    fits = fits or method.fit(problem, problem.cells)
    return [ItemRegressions(projection, (fits.model(fit),), (1.0,)) for fit in range(problem.n_fits)]
