"""Forward selection of a few terms for each item: single features, thresholds, and their products."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints

from .calibration import calibrate
from .cells import Cells
from .links import LinkName
from .model import ItemModel
from .problem import Fits, Problem, single
from .ridge import sums
from .terms import ABOVE, MAX_FACTORS, Terms, factor, padded

# A term must explain this many noise variances: about what the best of some hundred useless ones does.
EVIDENCE = 12.0
MAX_PARENTS = 5


@dataclass(frozen=True, eq=False)
class ForwardSelection:
    """Up to `size` of the simple terms for each item.

    With `interactions` there is a second round, in which products of the first round's terms compete
    too, and up to `n_rules` searched rules.
    """

    link: LinkName
    simple: Terms
    size: int
    interactions: bool = False
    n_rules: int = 0

    def fit(self, problem: Problem, cells: Cells) -> Fits:
        link = problem.link(self.link)
        factors = np.zeros((problem.n_fits, cells.n_items, 1 + self.size, MAX_FACTORS), int)
        slopes, scores, grams = np.zeros(factors.shape[:3], np.float32), [], None
        for block in cells.blocks:
            design, folds = problem.expansion(self.simple, block), problem.folds.among(block.rows)
            root = 1 if block.weights is None else single(np.sqrt(block.weights))[:, None]
            targets = single(link.targets(block.values, block.items))
            design, targets = (design, targets) if block.weights is None else (design * root, targets * root)
            if grams is None or not block.has_every_row:  # blocks with every row come first, and share this
                grams = sums(design, design, folds)
            moments = sums(design, targets, folds)
            squares = folds.combine(
                np.array([(targets[fold] ** 2).sum(axis=0, dtype=float) for fold in folds.slices])
            )
            components, block_scores = single(block.of(problem.inputs.components).T), np.empty(targets.shape)
            for fit, fold in enumerate([*folds.slices, slice(0, 0)]):
                picks, fitted = _forward(grams[fit][None], moments[fit].T, squares[fit], self.size)
                chosen = self.simple.factors[picks]
                if self.interactions:
                    rows, roots = folds.training(fit), np.broadcast_to(root, (len(design), 1))[:, 0]
                    chosen, fitted = self._second_round(
                        np.ascontiguousarray(components[:, rows]), targets[rows], roots[rows], chosen
                    )
                fitted *= min(len(block.rows) / max(problem.prior_readings, 1), 1)
                factors[fit, block.items], slopes[fit, block.items] = chosen, fitted
                terms, matrix = self._collect(chosen, fitted)
                block_scores[fold] = terms.values(components[:, fold]).T @ matrix
            scores.append(block_scores)
        links, held_out = calibrate(link, cells.blocks, scores, problem)

        def model(fit: int) -> ItemModel:
            intercepts = np.zeros(cells.n_items, np.float32)
            return ItemModel(links[fit], intercepts, None, *self._collect(factors[fit], slopes[fit]))

        return Fits(model, held_out)

    def _second_round(
        self, components: Floats, targets: Floats, roots: Floats, chosen: Ints
    ) -> tuple[Ints, Floats]:
        thresholds, targets = self.simple.thresholds, np.ascontiguousarray(targets.T, float)
        first, second = 1 + np.array(np.triu_indices(min(MAX_PARENTS, self.size)))
        groups = [chosen, np.concatenate([chosen[:, first, :2], chosen[:, second, :2]], axis=2)]
        if self.n_rules and len(roots):
            groups.append(_rules(thresholds, components, targets / roots, self.n_rules))
        candidates = np.concatenate(groups, axis=1)
        n_items, n_terms, _ = candidates.shape
        moments, grams = np.empty((n_items, n_terms)), np.empty((n_items, n_terms, n_terms))
        for item, target in enumerate(targets):
            design = Terms(thresholds, candidates[item]).values(components) * single(roots)
            grams[item], moments[item] = design @ design.T, design @ single(target)
        picks, slopes = _forward(grams, moments, (targets**2).sum(axis=1), self.size)
        return np.take_along_axis(candidates, picks[..., None], axis=1), slopes

    def _collect(self, factors: Ints, slopes: Floats) -> tuple[Terms, sparse.csc_array]:
        """The distinct terms in use, and their slopes as a sparse terms x items matrix."""
        items, places = np.nonzero(slopes)
        used = factors[items, places]
        rows = first = np.zeros(len(used), int)
        for column in used.T:  # numbers the distinct rows far sooner than np.unique(axis=0)
            keys = rows * (column.max(initial=0) + 1) + column
            _, first, rows = np.unique(keys, return_index=True, return_inverse=True)
        entries = single(slopes[items, places]), rows, np.searchsorted(items, np.arange(len(slopes) + 1))
        return Terms(self.simple.thresholds, used[first]), sparse.csc_array(
            entries, (len(first), len(slopes))
        )


def _rules(thresholds: Floats, components: Floats, targets: Floats, most: int) -> Ints:
    """Each item's searched rules as terms, filled up with the constant."""
    from .rules import UNUSED, find_rules

    bins = np.array([np.searchsorted(*pair) for pair in zip(thresholds, components, strict=True)], np.uint8)
    terms = np.zeros((len(targets), most, MAX_FACTORS), int)
    for item, target in enumerate(targets):
        features, levels, below = find_rules(bins, target, most, EVIDENCE).transpose(2, 0, 1)
        terms[item, : len(features)] = padded(factor(features, ABOVE + below, levels) * (features != UNUSED))
    return terms


def _forward(grams: Floats, moments: Floats, squares: Floats, size: int) -> tuple[Ints, Floats]:
    """Forward selection for many items at once, from sums alone, while the gain is beyond chance.

    `grams` is 1 or items x terms x terms, with the constant first; `moments` is items x terms.
    Returns the chosen terms and their slopes, items x (1 + size), padded with zeros.
    """
    n_items, n_terms = moments.shape
    items, n_rows = np.arange(n_items), max(grams[0, 0, 0], 1)
    grams = np.broadcast_to(grams, (n_items, n_terms, n_terms))
    moments, squares, lengths = moments.copy(), squares.copy(), np.einsum("ctt->ct", grams).copy()
    least, going = 1e-3 * lengths + 1e-9, np.ones(n_items, bool)
    chosen, loadings = np.zeros((n_items, 1 + size), int), np.zeros((n_items, 1 + size))
    factor = np.zeros((n_items, 1 + size, n_terms))  # rows of a Cholesky factor, in the order chosen
    triangle = np.tile(np.eye(1 + size), (n_items, 1, 1))
    for step in range(1 + size):
        gains = moments**2 / np.maximum(lengths, least) * (lengths > least)
        best = gains.argmax(axis=1) if step else np.zeros(n_items, int)
        if step:
            gain = gains[items, best]
            going &= (gain * (n_rows - step - 1) > EVIDENCE * (squares - gain)) & (gain > 1e-6 * squares)
            going &= n_rows > 5 * step
            if not going.any():
                break
        earlier = factor[items, :step, best]
        scale = going / np.sqrt(np.maximum(lengths[items, best], 1e-9))
        row = (grams[items, best] - (earlier[:, None] @ factor[:, :step])[:, 0]) * scale[:, None]
        factor[:, step] = row
        chosen[:, step] = best * going
        loadings[:, step] = moments[items, best] * scale
        triangle[going, :step, step], triangle[going, step, step] = earlier[going], 1 / scale[going]
        moments -= row * loadings[:, step, None]
        lengths -= row**2
        squares -= loadings[:, step] ** 2
    return chosen, np.linalg.solve(triangle, loadings[..., None])[..., 0]
