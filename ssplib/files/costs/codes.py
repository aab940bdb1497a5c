"""Costs that stand for "not timed": a cancelled trip's 0, a sensor's -1, a database's 99999."""

from __future__ import annotations

import re

import numpy as np

from oracles.arrays import Floats, Ints, Mask

from ...data.indexing import group_means
from ...data.pairs import spaced_rows
from ...errors import listing, note
from ..header import words_of
from ..reader import Reader

NAMED_AS_A_DURATION = re.compile(
    r"(?!.*(delay|late|sav|diff|extra)).*(duration|travel ?time|seconds|minutes).*"
)
FULL_FIELD = re.compile(r"9{3,}(\.9+)?|32767|65535|2147483647|4294967295")
# Measurements take this many values. Tolls take few, and may well be 0 or a fixed rebate.
MEASURED = 20
# An edge that has a code on this many lines, and nothing else, means it.
ALWAYS = 10


def without_codes(reader: Reader, costs: Floats, edges: Ints, is_total: Mask, lines: Ints) -> Floats:
    """The costs with NaN for each code, which a note names. `edges` is negative for a list of them."""
    named = reader.schema.named("cost")
    is_time = not named or ("->" not in named[0] and bool(NAMED_AS_A_DURATION.fullmatch(words_of(named[0]))))
    too_low = (costs < 0) | (is_total & (costs == 0))
    coded = too_low if too_low.any() and _are_codes(costs, too_low) else np.zeros(len(costs), bool)
    while (full := _full_fields(np.where(coded, np.nan, costs) if coded.any() else costs, edges)) is not None:
        coded = coded | full
    if coded.any():
        groups = np.maximum(edges, -1) + 1
        coded = coded & ~((group_means(groups, coded) == 1) & (np.bincount(groups) >= ALWAYS))[groups]
    if not (coded := coded | (too_low & is_time)).any():
        return costs
    codes = listing(f"{each:.12g}" for each in np.unique(costs[coded]))
    first = f"{reader.source}, {reader.unit} {lines[coded.argmax()]}"
    note(f"Left out {coded.sum():,} costs of {codes}, taken to mean not timed; the first is in {first}.")
    return np.where(coded, np.nan, costs)


def _are_codes(costs: Floats, low: Mask) -> bool:
    """Whether the low costs take a few values, and the others are measurements that stay clear of them."""
    others = costs[costs > 0]
    values = np.unique(others[spaced_rows(len(others), 2_000)])
    if len(values) < MEASURED or low.sum() >= len(others) or len(np.unique(costs[low])) > 3:
        return False
    return bool(values[0] - costs[low].max() > values[len(values) // 100 + 3] - values[0])


def _full_fields(costs: Floats, edges: Ints) -> Mask | None:
    """The greatest cost, if it fills a field and strikes edges at random. On a few it may mean impassable."""
    top = costs.max(where=np.isfinite(costs), initial=0)
    if not FULL_FIELD.fullmatch(f"{top:.12g}") or top <= 1.25 * costs.max(where=costs < top, initial=0):
        return None
    places = np.where(edges < 0, -1 - np.arange(len(edges)), edges)
    struck = places[is_top := costs == top]
    return is_top if len(np.unique(struck)) > max(2, min(len(struck), len(np.unique(places))) / 2) else None
