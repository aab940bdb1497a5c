"""Keep out of the context what was not known before the choice: one rule, on the `Log` of any layout."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from oracles.arrays import Array, Floats, Mask

from ..data import Log
from ..errors import listing, note
from .header import loose, words_of

OUTCOME = "an outcome, not known before the choice"
MEASURED_ON_A_TRIP = re.compile(
    r"\b(speeds?|velocity|kp?h|km ?h|mph|delays?|duration|elapsed|arriv(al|ed)"
    r"|(travel|end|exit|dropoff) ?time)\b"
)
FOLLOWS_FROM_THE_ROUTE = re.compile(
    r"((trip|route|total|planned|driven) )*(distance|dist|length|mileage|km|miles|met(er|re)s)"
    r"( (k?m|mi|miles|met(er|re)s))?|(n|num) (edges|links|segments)"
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
MIN_STEPS = 50
MAX_LAG = 12


def without_outcomes(log: Log, spared: Iterable[str] = ()) -> Log:
    """A training log without the columns that are outcomes, which a note names.

    Such a column is named as one and is no earlier reading; or it is filled in only where something was
    earned; or it restates a cost, a reward or a total. A matrix has no names, and is taken as it is.
    """
    schema, kept = log.schema, {*map(loose, spared), *map(loose, log.schema.times)}
    if not schema.by_name or sparse.issparse(log.context.numbers) or not len(log.observed):
        return log
    if log.users is not None and _only_where_earned(log.users.codes >= 0, np.nan_to_num(log.row_totals) != 0):
        note(f"Left out the user ids, which only rows that earned have: {OUTCOME}.")
        log = replace(log, users=None)
    if not {*map(loose, [*log.context.names, *(log.offers.names if log.offers else ())])} - kept:
        return log
    # Enough rows for each item of a dense table, and enough pairs for some items of a sparse one to repeat.
    sample = _Sample(log[: max(100, SAMPLE_LINES * len(log) // len(log.observed))].in_time_order())
    found = [each[0] for each in sample.columns() if loose(each[0]) not in kept and sample.is_outcome(*each)]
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
    offers = log.offers and log.offers.without(found)
    if offers is None or not offers.names:
        return replace(log, schema=schema, context=log.context.without(found), offered=None, offers=None)
    return replace(log, schema=schema, context=log.context.without(found), offers=offers)


class _Sample:
    """Some rows of a log. Each item's values make a series in ascending order, and so do the totals."""

    def __init__(self, log: Log) -> None:
        self.log, sizes = log, log.observed.sizes
        rows = np.flatnonzero(sizes > 1) if log.totals is None else np.arange(len(log))
        values = np.r_[log.values, log.row_totals[rows]]
        series = np.r_[np.unique(log.items, return_inverse=True)[1] + 1, np.zeros(len(rows), int)]
        order = np.lexsort([values, series])
        order = order[~np.isnan(values[order])]
        self.values, self.series, self.rows = values[order], series[order], np.r_[log.rows, rows][order]
        self.pairs = np.where(order < len(log.items), order, -1)
        self.gaps = np.where(np.diff(self.series) == 0, np.diff(self.values), np.nan)

    def columns(self) -> Iterator[tuple[str, Floats, bool, bool]]:
        """Each column as numbers, whether it has one a pair, not a row, and whether they have an order."""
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
        words = words_of(name)
        if self.log.trips is not None and not by_pair and FOLLOWS_FROM_THE_ROUTE.fullmatch(words):
            return True
        if KNOWN_BEFORE.search(words):
            return False
        column = np.r_[values, np.nan][self.pairs] if by_pair else values[self.rows]
        if self.log.schema.network is None:
            earned = np.nan_to_num(self.log.values if by_pair else self.log.row_totals) != 0
            if MEASURED_AFTER_A_CLICK.search(words) or _only_where_earned(np.nan_to_num(values) != 0, earned):
                return True
        elif MEASURED_ON_A_TRIP.search(words) and not by_pair:
            return not self._is_earlier_reading(values)
        return is_ordered and self._restates(column, by_pair)

    def _restates(self, column: Floats, by_pair: bool) -> bool:
        """Whether the column never falls, or never rises, as a series does: no forecast is that good."""
        moves, series, log = np.diff(column), self.series[1:], self.log
        signs = np.where(self.gaps > 0, np.sign(moves), np.nan)
        counts = np.array([np.bincount(series, each, 1) for each in (~np.isnan(signs), signs > 0, signs < 0)])
        is_sparse = by_pair or len(log.observed) < 2 * len(log) or log.trips is not None
        if is_sparse and _is_monotone(*counts[:, 1:].sum(axis=1)) and self._is_rounding(moves, series > 0):
            return True
        hits = np.flatnonzero(_is_monotone(*counts))[:20]
        if not any(self._is_rounding(moves, series == each) for each in hits):
            return False
        # Where every cost is an exact function of the context, as in a simulation, that gives nothing away.
        return self.series[-1] == 0 or any(_is_rough(self.values[at], column[at]) for at in self._noisy)

    def _is_rounding(self, moves: Floats, chosen: Mask) -> bool:
        """Whether rounding explains the places where only one of the column and the series moves."""
        known = chosen & ~np.isnan(moves + self.gaps)
        moves, gaps = np.abs(moves[known]), self.gaps[known]
        both, flat = (moves > 0) & (gaps > 0), (moves == 0) & (gaps > 0)
        # A price rises with the revenue, but varies where there was none.
        if (gaps == 0).any() and moves[gaps == 0].mean() > 0.6 * moves[both].mean():
            return False
        # A cause with few levels moves only between clusters of values.
        return bool(flat.sum() <= both.sum() or np.median(gaps[both]) <= 5 * np.median(gaps[flat]))

    @cached_property
    def _noisy(self) -> list[Array]:
        """The places of some series that the context does not explain."""
        noisy, numbers = list[Array](), np.nan_to_num(self.log.context.numbers)
        steps = np.bincount(self.series[1:], self.gaps > 0)
        for each in (each for each in np.argsort(-steps)[:20] if steps[each] >= MIN_STEPS):
            places = np.flatnonzero(self.series == each)[:: 1 + int(steps[each]) // 2_000]
            design, values = np.c_[np.ones(len(places)), numbers[self.rows[places]]], self.values[places]
            left = values - design @ np.linalg.lstsq(design, values)[0]
            if 2 * design.shape[1] > len(places) or left.std() > values.std() / 10:
                noisy.append(places)
        return noisy

    def _is_earlier_reading(self, values: Floats) -> bool:
        """Whether the column follows some series' earlier rows more closely than its own."""
        counts, fits = np.maximum(np.bincount(self.series), 1), []
        outcomes = self.values - (np.bincount(self.series, self.values) / counts)[self.series]
        gaps = np.nan_to_num(values - np.nansum(values) / max(np.isfinite(values).sum(), 1))
        for lag in range(MAX_LAG + 1):
            later = np.r_[gaps, np.zeros(lag)][self.rows + lag]
            both, spread = np.bincount(self.series, later * outcomes), np.bincount(self.series, later**2)
            correlations = np.abs(both) / np.sqrt(spread * np.bincount(self.series, outcomes**2) + 1e-300)
            fits.append(correlations[counts >= MIN_STEPS].max(initial=0))
        return bool(max(fits[1:]) > max(fits[0], 0.7))


def _is_monotone(steps: Floats, ups: Floats, downs: Floats) -> Mask:
    return (steps >= MIN_STEPS) & (np.maximum(ups, downs) >= 15) & (np.minimum(ups, downs) <= steps / 200)


def _is_rough(values: Floats, column: Floats) -> bool:
    """Whether values are no smooth function of a column."""
    order = np.lexsort([np.random.default_rng(0).random(len(column)), column])
    return bool(np.median(np.abs(np.diff(values[order]))) > values.std() / 10)


def _only_where_earned(filled: Mask, earned: Mask) -> bool:
    """Whether a column is filled in only where something was earned, as the time of a click is."""
    by_chance = earned.mean() ** filled.sum()
    return bool(by_chance < 1e-9 and 10 * filled.sum() >= earned.sum() and earned[filled].all())
