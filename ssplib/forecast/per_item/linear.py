"""Ridge or logistic regression for each item, on the components and perhaps some more features."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .calibration import calibrate
from .cells import Block, Cells, over_cells
from .extras import Extras
from .links import Link, LinkName
from .model import ItemModel
from .problem import Fits, Problem, single
from .ridge import RidgeSystem, Solution


@dataclass(frozen=True, eq=False)
class Linear:
    """The extra features are a `basis`, or what `choose` gives each item: part of the basis if there is one,
    and otherwise combinations of the components."""

    link: LinkName
    penalty: float
    basis: Any = None
    extra_penalty: float = 1.0
    choose: Callable[[Linear, Problem, Block], Extras] | None = None
    local_penalty: float = 0.0

    def fit(self, problem: Problem, cells: Cells) -> Fits:
        link, local = problem.link(self.link), problem.inputs.local
        slopes = single(problem.prior(self.link).slopes)
        split = slopes.shape[1]
        width = 0 if self.basis is None else self.basis.expand(problem.inputs[:1]).shape[1]
        basis_slopes = np.zeros((problem.n_fits, width, cells.n_items), np.float32)
        local_slopes = None if local is None else np.zeros((problem.n_fits, *local.shape[1:]), np.float32)
        extra_slopes = slopes[:, 1:] if self.choose and self.basis is None else basis_slopes

        # Where each item has weights or features of its own, it cannot share a solve.
        blocks, scores = (cells.singly() if self.link == "logit" or self.choose else cells).blocks, []
        for block in blocks:
            extras = self._extras(problem, block)
            system = self._system(problem, block, extras)
            solution = _solve(system, link, block)
            slopes[..., block.items] = solution.slopes[:, :split]
            extra_slopes[..., block.items] += extras.widen(solution.slopes[:, split:])
            if local_slopes is not None:
                local_slopes[:, block.items] = solution.local_slopes
            scores.append(system.held_out(solution))
        links, held_out = calibrate(link, blocks, scores, problem)
        if self.choose:
            pieces = iter(np.split(held_out, np.cumsum([len(block.rows) for block in blocks])))
            held_out = over_cells(
                [np.column_stack([next(pieces) for _ in block.items]) for block in cells.blocks]
            )

        def model(fit: int) -> ItemModel:
            return ItemModel(
                link=links[fit],
                intercepts=single(slopes[fit, 0]),
                slopes=single(slopes[fit, 1:]),
                basis=self.basis,
                basis_slopes=None if self.basis is None else single(basis_slopes[fit]),
                local_slopes=None if local_slopes is None else single(local_slopes[fit]),
            )

        return Fits(model, held_out)

    def _extras(self, problem: Problem, block: Block) -> Extras:
        if self.choose:
            return self.choose(self, problem, block)
        if self.basis is None:
            return Extras(np.empty((len(block.rows), 0), np.float32))
        return Extras.narrowed(problem.expansion(self.basis, block))

    def _system(self, problem: Problem, block: Block, extras: Extras) -> RidgeSystem:
        """The design is the constant, the components and then the extras."""
        prior = problem.prior(self.link)
        components = block.of(problem.inputs.components)
        local = problem.inputs.local
        design = np.hstack([np.ones((len(components), 1), np.float32), components, extras.design])
        split = prior.slopes.shape[1]
        penalties = np.full((problem.n_fits, design.shape[1]), self.penalty, float)
        penalties[:, 0], penalties[:, split:] = prior.intercept_penalty, self.extra_penalty / extras.trust
        means = np.zeros((*penalties.shape, len(block.items)))
        means[:, :split] = prior.slopes[..., block.items]
        own = None if local is None else block.of(local[:, block.items])
        return RidgeSystem(
            design, own, penalties, means, problem.folds.among(block.rows), block.weights, self.local_penalty
        )


def _solve(system: RidgeSystem, link: Link, block: Block) -> Solution:
    targets = link.targets(block.values, block.items)
    if link.name == "logit":
        return system.solve_logistic(targets)
    if link.name == "gamma":
        return system.solve_gamma(targets, link.relative(block.values, block.items))
    return system.solve(targets)
