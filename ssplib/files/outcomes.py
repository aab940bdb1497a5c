"""Keep out of the context what was not known before the choice. A column that the user named is spared."""

import re

import numpy as np
import polars as pl

from oracles.arrays import Floats, Ints, Mask

from .tables.columns import ColumnReader
from .tables.groups import Groups
from .tables.numbers import MISSING_NUMBER, as_text, filled_text

OUTCOME = "an outcome, not known before the choice"
MEASURED_ON_A_TRIP = re.compile(
    r"\b(speeds?|velocity|kp?h|km ?h|mph|delays?|duration|elapsed|arriv(al|ed)|(travel|end) ?time)\b"
)
KNOWN_BEFORE_A_TRIP = re.compile(
    r"\b(wind\w*|gusts?|rain\w*|sun\w*|limit|free\w*|lag\w*|last|prev\w*|prior|past|ago|yesterday"
    r"|forecast\w*|predicted|expected|typical|usual|hist\w*|planned|scheduled)\b"
)
AFTER_A_CLICK = (
    *("dwell", "dwell_time", "watch_time", "time_on_page", "time_spent", "session_duration", "bounced"),
    *("click_time", "clicked_at", "add_to_cart", "added_to_cart", "purchase", "order_value"),
)
SAMPLE_ROWS = 50_000
ROWS_TO_TELL = 20


def ignore_trip_outcomes(reader: ColumnReader, moments: Groups, edges: Ints, costs: Floats) -> None:
    """Ignore what a long table measured along with the cost. `edges` and `costs` have an entry a row."""
    for name in _undecided(reader):
        words = re.sub(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
        if MEASURED_ON_A_TRIP.search(words) and not KNOWN_BEFORE_A_TRIP.search(words):
            reader.ignore(name, OUTCOME)
    for name in _undecided(reader):
        filled = filled_text(reader.table.columns[name], MISSING_NUMBER).is_not_null().to_numpy()
        # Several values at one time show whether a column is context. A log of single trips has just one.
        if 2 * np.unique(moments.of_row[filled]).size <= filled.sum():
            continue
        if _describes(reader.table.columns[name], edges):
            reader.ignore(name, "describes the edge")
        elif _restates(reader.number_reader.attempt(name)[0].to_numpy(), costs, edges):
            reader.ignore(name, OUTCOME)


def ignore_click_outcomes(reader: ColumnReader, groups: Groups, actions: Ints, rewards: Floats) -> None:
    """Ignore what a log learned after the choice. `rewards` has a total, or a row of slots, an impression."""
    for name in reader.spelled(AFTER_A_CLICK):
        reader.ignore(name, OUTCOME)
    first_rows = groups.first[:SAMPLE_ROWS]
    earned = np.count_nonzero(np.nan_to_num(rewards[:SAMPLE_ROWS]).reshape(len(first_rows), -1), axis=1) > 0
    for name in _undecided(reader):
        cells = reader.table.columns[name]
        if _gives_away(cells.gather(first_rows), earned):
            reader.ignore(name, OUTCOME)
        # With one action a row, nothing else gives away a column such as the shown item's price.
        elif len(groups) == len(actions) and _describes(cells, actions):
            reader.ignore(name, "describes the shown action")


def _undecided(reader: ColumnReader) -> list[str]:
    decided = {*reader.layout.columns, *reader.layout.times, *reader.kinds}
    return [name for name in reader.table.columns if name not in decided]


def _describes(cells: pl.Series, choices: Ints) -> bool:
    """Whether each action or edge has one value of its own, over many rows."""
    sample, by_choice = cells.head(SAMPLE_ROWS), Groups.by(pl.Series(choices[:SAMPLE_ROWS]))
    if len(sample) < 10 * len(by_choice) or 2 * sample.count() <= len(sample):
        return False
    shared, differs = by_choice.shared(sample if sample.dtype.is_numeric() else as_text(sample))
    return differs is None and shared.n_unique() > 1


def _restates(values: Floats, costs: Floats, edges: Ints) -> bool:
    """Whether, on each edge, the values are the cost in another unit, or its inverse as a speed is."""
    usable = (values > 0) & (costs > 0) & np.isfinite(values + costs)
    if usable.sum() - np.unique(edges[usable]).size < ROWS_TO_TELL:
        return False
    logs = pl.DataFrame({"value": np.log(values[usable]), "cost": np.log(costs[usable])})
    value, cost = logs.select(pl.all() - pl.all().mean().over(pl.Series(edges[usable]))).to_numpy().T
    return bool(min(np.std(cost - value), np.std(cost + value)) < np.std(cost) / 5)


def _gives_away(cells: pl.Series, earned: Mask) -> bool:
    """Whether a column is filled in only where something was earned, as the time of a click is."""
    if not cells.dtype.is_numeric():
        text = filled_text(cells, [*MISSING_NUMBER, "0", "0.0", "0,0", "0.00", "0,00", "false", "no"])
        cells = text.is_not_null()
    filled = np.nan_to_num(cells.cast(pl.Float64).to_numpy()) != 0
    n_filled = int(filled.sum())
    by_chance = earned.mean() ** n_filled
    return bool(by_chance < 1e-9 and 10 * n_filled >= earned.sum() and earned[filled].all())
