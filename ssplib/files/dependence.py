"""Whether a column describes a line's edge or action, rather than the circumstances."""

from __future__ import annotations

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ..data import Labels
from ..data.pairs import spaced_rows
from .groups import Groups, Values, cells_of, is_filled, labels_of_numbers

SAMPLE_LINES = 200_000
MIN_PAIRS = 20


def depends_on_item(values: Values, items: Ints, tolerance: float = 0) -> bool:
    """Whether a column differs between lines of one item by at most this share of what it does at large."""
    # Enough lines for many to share an item.
    size = min(SAMPLE_LINES, 20_000 + 20 * int(items.max(initial=0)))
    lines = np.random.default_rng(0).permutation(spaced_rows(len(items), size))
    lines = lines[is_filled(values[lines]) & (items[lines] >= 0)]
    cells, order = cells_of(values)[lines].astype(float), np.argsort(items[lines], kind="stable")
    within = np.abs(np.diff(cells[order]))[np.diff(items[lines][order]) == 0]
    at_large = np.abs(np.diff(cells))
    if not at_large.any() or len(within) * np.mean(at_large > 0) < MIN_PAIRS:
        return False
    if isinstance(values, Labels) or not tolerance:
        return not within.any()
    # Context that a logger acted on is narrow within an action too, but for the few lines that explored.
    widest, typical = (measure(within) / (measure(at_large) or 1) for measure in (np.max, np.mean))
    return bool(max(widest, typical) <= tolerance)


def is_independent_of_action(values: Values, items: Ints, propensities: Floats) -> bool | None:
    """Whether a column has one mean under every action, once the logger's preferences are weighted away.

    Context does, even if the logger acted on it. None if the logger explored too little to tell.
    """
    lines = spaced_rows(len(items), SAMPLE_LINES)
    items, weights, values = items[lines], 1 / propensities[lines], values[lines]
    mass, squares = np.bincount(items, weights), np.bincount(items, weights**2)
    explored = (mass > 0.7 * len(lines)) & (mass**2 > MIN_PAIRS * squares)
    lines = np.flatnonzero(explored[items] & is_filled(values))
    if explored.sum() < max(2, np.count_nonzero(mass) / 2) or not len(lines):
        return None
    cells, weights = cells_of(values)[lines], weights[lines]
    items = labels_of_numbers(items[lines]).codes
    mass = np.bincount(items, weights)
    is_category = isinstance(values, Labels)
    for column in cells == np.argsort(-np.bincount(cells))[:10, None] if is_category else [cells]:
        gaps = column - np.average(column, weights=weights)
        between = (np.bincount(items, weights * gaps) ** 2 / mass).sum()
        by_chance = (np.bincount(items, (weights * gaps) ** 2) / mass).sum()
        # An analysis of variance: the action explains more than chance would, and a share that matters.
        if between > 5 * by_chance and between - by_chance > 0.05 * (weights @ gaps**2):
            return False
    return True


def are_typos(values: Values, differs: Mask) -> bool:
    """Whether the lines that differ from their group are mere typos: far fewer than differ from any other."""
    cells = cells_of(values)[spaced_rows(len(differs), SAMPLE_LINES)]
    cells = cells[cells >= 0] if isinstance(values, Labels) else cells[~np.isnan(cells)]
    return bool(
        differs.mean() * len(cells) < 0.01 * np.sum(cells != np.random.default_rng(0).permutation(cells))
    )


def varies_within_trips(values: Values, trips: Groups) -> bool:
    """Whether a column changes along a trip much as it does between trips, unlike the weather."""
    cells = np.where(is_filled(values), cells_of(values), np.nan)

    def distance(starts: Floats) -> float:
        gaps = np.abs(cells - starts[trips.of_line])
        return float(np.nansum(np.sign(gaps) if isinstance(values, Labels) else gaps))

    return 2 * distance(cells[trips.first]) > distance(
        np.random.default_rng(0).permutation(cells[trips.first])
    )
