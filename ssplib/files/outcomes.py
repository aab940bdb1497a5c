"""Keep out of the context what was not known before the choice. The rule reads a `Log`, so every layout has it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Mask

from ..data import Columns, Labels, Log
from ..data.pairs import spaced_rows
from ..errors import listing, note
from .groups import Values, cells_of, is_filled
from .reader import loose

OUTCOME = "an outcome, not known before the choice"
MEASURED_ON_A_TRIP = re.compile(
    r"\b(speeds?|velocity|kp?h|km ?h|mph|delays?|duration|elapsed|arriv(al|ed)|(travel|end|exit|dropoff) ?time)\b"
)
MEASURED_AFTER_A_CLICK = re.compile(
    r"^(dwell( time)?|watch time|time (on page|spent)|session duration|bounced|click time|clicked at"
    r"|add(ed)? to cart|purchase|order value)( (m?s|secs?|seconds))?$"
)
KNOWN_BEFORE = re.compile(
    r"\b(wind\w*|gusts?|rain\w*|sun\w*|limit|free\w*|lag\w*|last|prev\w*|prior|past|ago|yesterday"
    r"|forecast\w*|predicted|expected|typical|usual|hist\w*|planned|scheduled)\b"
)
SAMPLE_LINES = 50_000
STEPS_TO_TELL = 50
MOST_LAG = 12


def without_outcomes(log: Log, spared: Iterable[str] = ()) -> Log:
    """A training log without the columns that are outcomes, which a note names.

    Such a column is named as one and is no earlier reading; or it is filled in only where something was
    earned; or it restates a cost, a reward or a total. A matrix has no names, and is taken as it is.
    """
    schema, kept = log.schema, {*map(loose, spared), *map(loose, log.schema.times)}
    if not schema.by_name or sparse.issparse(log.context.numbers) or not len(log.observed):
        return log
    if not {*map(loose, [*log.context.names, *(log.offers.names if log.offers else ())])} - kept:
        return log
    # Enough rows for each item of a dense table, and enough pairs for some items of a sparse one to repeat.
    sample = _Sample(log[: max(200, SAMPLE_LINES * len(log) // len(log.observed))].in_time_order())
    found = [
        name
        for name, *column in sample.columns()
        if loose(name) not in kept and sample.is_outcome(name, *column)
    ]
    if not found:
        return log
    note(
        f"Left out {listing(found)}: {OUTCOME}. If one is known in time, pass --column NAME=number "
        "(or `kinds` to the reader)."
    )
    names = [name for name in schema.columns if name in found or name.partition("@")[0].strip() in found]
    schema = replace(
        schema,
        columns=schema.columns | dict.fromkeys(names, "ignored"),
        reasons=schema.reasons | dict.fromkeys(names, OUTCOME),
        attributes={name: kind for name, kind in schema.attributes.items() if name not in found},
    )
    offers = log.offers and _without(log.offers, found)
    if offers is None or not offers.names:
        return replace(log, schema=schema, context=_without(log.context, found), offered=None, offers=None)
    return replace(log, schema=schema, context=_without(log.context, found), offers=offers)


def depends_on_item(values: Values, items: Ints, tolerance: float) -> bool:
    """Whether a column differs between lines of one item by at most this share of what it does at large."""
    lines = np.random.default_rng(0).permutation(spaced_rows(len(items), SAMPLE_LINES))
    lines = lines[is_filled(values[lines]) & (items[lines] >= 0)]
    cells, order = cells_of(values)[lines].astype(float), np.argsort(items[lines], kind="stable")
    within, at_large = (
        np.abs(np.diff(cells[order]))[np.diff(items[lines][order]) == 0],
        np.abs(np.diff(cells)),
    )
    if len(within) * np.count_nonzero(at_large) < 20 * len(at_large) or not at_large.any():
        return False
    if isinstance(values, Labels) or not tolerance:
        return not within.any()
    return bool(
        np.quantile(within, 0.999) <= tolerance * np.quantile(at_large, 0.999)
        and within.mean() < tolerance * at_large.mean()
    )


def is_independent_of_action(values: Values, items: Ints, propensities: Floats) -> bool | None:
    """Whether a column has one mean under every action, once the logger's leanings are weighted away.

    Context does, even if the logger acted on it. None if the logger explored too little to tell.
    """
    lines = spaced_rows(len(items), 4 * SAMPLE_LINES)
    items, weights, values = items[lines], 1 / propensities[lines], values[lines]
    mass, squares = np.bincount(items, weights), np.bincount(items, weights**2)
    explored = (mass > 0.7 * len(lines)) & (mass**2 > 20 * squares)
    if explored.sum() < max(2, np.count_nonzero(mass) / 2):
        return None
    lines = np.flatnonzero(explored[items] & is_filled(values))
    cells, weights, items = (
        cells_of(values)[lines],
        weights[lines],
        np.unique(items[lines], return_inverse=True)[1],
    )
    levels = np.argsort(-np.bincount(cells))[:10] if isinstance(values, Labels) else None
    mass = np.bincount(items, weights)
    for column in ([cells] if levels is None else cells == levels[:, None]) if len(lines) else ():
        gaps = column - np.average(column, weights=weights)
        between = mass @ (np.bincount(items, weights * gaps) / mass) ** 2
        by_chance = (np.bincount(items, (weights * gaps) ** 2) / mass).sum()
        if between > 5 * by_chance and between - by_chance > 0.05 * (weights @ gaps**2):
            return False
    return True


class _Sample:
    """The first rows of a log, with each item's values, and the rows' totals, as series in ascending order."""

    def __init__(self, log: Log) -> None:
        self.log, sizes = log, log.observed.sizes
        rows = np.flatnonzero((sizes > 1) | ~np.isnan(log.totals if log.totals is not None else np.nan))
        values = np.r_[log.values, log.row_totals[rows]]
        series = np.r_[np.unique(log.items, return_inverse=True)[1] + 1, np.zeros(len(rows), int)]
        order = np.lexsort([values, series])
        order = order[~np.isnan(values[order])]
        self.values, self.series, self.rows = values[order], series[order], np.r_[log.rows, rows][order]
        self.pairs = np.where(order < len(log.items), order, -1)
        self.is_step = (np.diff(self.series) == 0) & (np.diff(self.values) > 0)

    def columns(self) -> Iterator[tuple[str, Floats, bool, bool]]:
        """Each column as numbers; whether it has a value a pair, not a row; and whether they have an order."""
        log, parts = self.log, [(self.log.context, False)]
        if log.offered is not None and log.offers is not None:
            parts.append((log.offers.rows_or_missing(log.offered.find(log.rows, log.items)), True))
        for columns, by_pair in parts:
            for name, values in zip(columns.number_names, columns.numbers.T, strict=True):
                yield name, values, by_pair, True
            for name, labels in columns.labels.items():
                yield name, 1.0 * (labels.codes >= 0), by_pair, False
            start = log.context.date(log.schema.times[0]) if log.schema.times and not by_pair else np.nan
            for name, seconds in columns.dates.items():
                yield name, seconds - np.nan_to_num(start), by_pair, True

    def is_outcome(self, name: str, values: Floats, by_pair: bool, is_ordered: bool) -> bool:
        words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
        if KNOWN_BEFORE.search(words):
            return False
        column = np.r_[values, np.nan][self.pairs] if by_pair else values[self.rows]
        if self.log.schema.network is None:
            earned = np.nan_to_num(self.log.values if by_pair else self.log.row_totals) != 0
            if MEASURED_AFTER_A_CLICK.search(words) or _gives_away(np.nan_to_num(values) != 0, earned):
                return True
        elif MEASURED_ON_A_TRIP.search(words) and not by_pair:
            return not self._is_earlier_reading(values)
        return is_ordered and self._restates(column, by_pair)

    def _restates(self, column: Floats, by_pair: bool) -> bool:
        """Whether the column never falls, or never rises, as a series does: no forecast is that good."""
        moves = np.where(self.is_step, np.diff(column), np.nan)
        steps, ups, downs = (
            np.bincount(self.series[1:], each, 1) for each in (moves == moves, moves > 0, moves < 0)
        )
        if by_pair or len(self.log.observed) < 2 * len(self.log) or self.log.trips is not None:
            if _is_monotone(steps[1:].sum(), ups[1:].sum(), downs[1:].sum()) and not self._is_clustered(
                moves
            ):
                return True
        hits = np.flatnonzero(_is_monotone(steps, ups, downs))
        hits = [
            each
            for each in hits[:20]
            if not self._is_clustered(np.where(self.series[1:] == each, moves, np.nan))
        ]
        # Where every cost is an exact function of the context, as in a simulation, that gives nothing away.
        return bool(hits) and (
            self.series[-1] == 0 or any(_is_rough(self.values[at], column[at]) for at in self._noisy)
        )

    def _is_clustered(self, moves: Floats) -> bool:
        """A rounded outcome steps up anywhere. A cause with few levels steps only between clusters of values."""
        gaps = np.diff(self.values)
        flat, moving = gaps[moves == 0], gaps[np.abs(moves) > 0]
        return len(flat) > len(moving) and bool(np.median(moving) > 5 * np.median(flat))

    @cached_property
    def _noisy(self) -> list[Ints]:
        """The places of some series that the context does not explain."""
        noisy, numbers = [], np.nan_to_num(self.log.context.numbers)
        for each in np.argsort(-np.bincount(self.series[1:], self.is_step))[:20]:
            if (
                len(places := np.flatnonzero(self.series == each)[:: 1 + len(self.log) // 2_000])
                >= STEPS_TO_TELL
            ):
                design, values = np.c_[np.ones(len(places)), numbers[self.rows[places]]], self.values[places]
                left = values - design @ np.linalg.lstsq(design, values)[0]
                if np.ptp(values) and (2 * design.shape[1] > len(places) or left.std() > values.std() / 10):
                    noisy.append(places)
        return noisy

    def _is_earlier_reading(self, values: Floats) -> bool:
        """Whether the column follows some series' earlier rows more closely than its own."""
        counts, fits = np.maximum(np.bincount(self.series), 1), []
        outcomes = self.values - (np.bincount(self.series, self.values) / counts)[self.series]
        gaps = np.nan_to_num(values - np.nansum(values) / max(np.isfinite(values).sum(), 1))
        for lag in range(MOST_LAG + 1):
            later = np.r_[gaps, np.zeros(lag)][self.rows + lag]
            both, first, second = (
                np.bincount(self.series, each) for each in (later * outcomes, later**2, outcomes**2)
            )
            fits.append(
                (np.abs(both) / np.sqrt(first * second + 1e-300))[counts >= STEPS_TO_TELL].max(initial=0)
            )
        return bool(max(fits[1:]) > max(fits[0], 0.7))


def _is_monotone(steps: Floats, ups: Floats, downs: Floats) -> Mask:
    return (steps >= STEPS_TO_TELL) & (np.maximum(ups, downs) >= 15) & (np.minimum(ups, downs) <= steps / 200)


def _is_rough(values: Floats, column: Floats) -> bool:
    return bool(
        np.median(np.abs(np.diff(values[np.lexsort([np.random.default_rng(0).random(len(column)), column])])))
        > values.std() / 10
    )


def _gives_away(filled: Mask, earned: Mask) -> bool:
    """Whether a column is filled in only where something was earned, as the time of a click is."""
    by_chance = earned.mean() ** filled.sum()
    return bool(by_chance < 1e-9 and 10 * filled.sum() >= earned.sum() and earned[filled].all())


def _without(columns: Columns, names: list[str]) -> Columns:
    numbers = tuple(name for name in columns.number_names if name not in names)
    labels = {name: each for name, each in columns.labels.items() if name not in names}
    return Columns(
        columns.select(numbers), numbers, labels, {n: d for n, d in columns.dates.items() if n not in names}
    )
