"""Finding the pairs that a log says nothing about, by forecasting the logger's own picks."""

from dataclasses import fields, replace

import numpy as np

from oracles.arrays import Ints

from ..data import Log, Pairs, Requests
from ..data.pairs import spaced_rows
from ..evaluation.feedback import Feedback
from ..files.groups import distinct_pairs
from ..forecast.fitting import fit_forecast
from .support import Support

SAMPLE_CELLS, FEWEST_SHOWINGS, PASSED_OVER = 150_000, 5, 5
# A logger whose picks were less likely than this, on average, leaves no region of the contexts empty.
PREDICTABLE = 0.25
# The empty region may hold this share of the observations, or this many an action if that is fewer.
STRAY_SHARE, STRAYS_AN_ACTION = 0.02, 20


def fit_support(feedback: Feedback, seed: int | None) -> Support:
    """No log speaks for an action that it neither shows nor describes. One that never explores says less."""
    log = feedback.log
    is_described = bool(log.encoding and log.encoding.usual.names)
    support = Support(feedback.reward_range[0], (log.counts == 0) & (not is_described), is_described)
    strays = min(STRAY_SHARE, STRAYS_AN_ACTION * np.count_nonzero(log.counts) / len(log.observed))
    if feedback.kind == "full" or _varies(log, strays):
        return support
    if not (was_shown := (choices := _choices(log)).values > 0).all():
        cross_fit = fit_forecast("auto", choices, seed=seed)
        chances = cross_fit.held_out_pairs(choices.rows, choices.items)
        if chances[was_shown].mean() < PREDICTABLE:
            return support
        # Sampling the actions that were passed over multiplies the odds, so even odds move with it.
        even = max(np.minimum(choices.n_allowed(), np.count_nonzero(log.counts)).sum() / len(chances), 1)
        threshold = float(min(np.quantile(chances[was_shown], strays), even / (1 + even)))
        if threshold > 0 and np.mean(chances < threshold) > 10 * np.mean(chances[was_shown] < threshold):
            support = replace(support, logger=cross_fit.whole, threshold=threshold)
    # Among per-request candidates an action may be unseen only because it is seldom on offer.
    return support if log.candidates is not None else replace(support, unknown=log.counts == 0)


def _varies(log: Log, strays: float) -> bool:
    """Whether the log shows at a glance that like requests get different sets."""
    for chances in log.propensities, log.slot_probabilities:
        if chances is not None:
            return bool(np.mean(chances < 0.9) > strays / 5)
    if log.users is None:
        return False
    users = log.users.codes[log.rows].astype(np.int64)
    n_returns = len(log) - len(np.unique(log.users.codes))
    n_repeats = len(users) - len(np.unique(users * log.n_items + log.items))
    return n_returns > len(log) / 2 and n_repeats < strays * len(users)


def _choices(log: Log) -> Log:
    """Some rows, with 1 for each action that the logger showed and 0 for each that it passed over."""
    used = np.flatnonzero(log.counts)
    width = len(used) if log.candidates is None else len(log.candidates) // len(log) + 1
    size = int(log.observed.sizes.max())
    # With every action in each row, the sample would show each of a large catalogue too seldom.
    if is_large := width > (1 + PASSED_OVER) * size and width**2 * FEWEST_SHOWINGS > SAMPLE_CELLS * size:
        width = (1 + PASSED_OVER) * size
    part = log[spaced_rows(len(log), SAMPLE_CELLS // width)]
    if (listed := part.candidates) is None or part.offered is None or len(part.offered) < len(listed):
        part = replace(
            part, offered=None, offers=None
        )  # what only the shown pairs have gives the answer away
    if is_large:  # a few of those passed over stand for the rest
        rows = np.r_[part.rows, part.rows.repeat(PASSED_OVER)]
        items = np.r_[part.items, _at_random(listed, used, rows[len(part.rows) :])]
        listed = distinct_pairs(rows, items, len(part))
    if listed is None:
        listed = Pairs.of_sizes(np.full(len(part), len(used)), np.tile(used, len(part)))
    listed = listed.where(part.allows(listed.rows, listed.items))
    was_shown = part.observed.find(listed.rows, listed.items) >= 0
    asked = {field.name: getattr(part, field.name) for field in fields(Requests)}
    return Log(**asked, observed=listed, values=was_shown.astype(float), catalogue=log.catalogue)


def _at_random(candidates: Pairs | None, actions: Ints, rows: Ints) -> Ints:
    """One of each row's candidates, or else of the actions."""
    random = np.random.default_rng(0)
    if candidates is None:
        return random.choice(actions, len(rows))
    return candidates.items[candidates.starts[rows] + random.integers(candidates.sizes[rows])]
