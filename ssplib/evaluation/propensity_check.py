"""Check that a log's propensities can be each action's chance of being in the shown set."""

import numpy as np
from scipy import special

from oracles.arrays import Floats

from ..data import Log
from ..errors import InputError, note
from .intervals import upper_bound

# Rounded propensities are a little off, and a slot's chance is off by a factor of 2 or more.
TOLERATED, FALSE_ALARM = 1.3, 1e-5


def checked_propensities(log: Log, propensities: Floats) -> Floats:
    """The propensities; or, if they are a uniform logger's chances of a slot or a slate, the right ones."""
    if (excess := _excess_weight(log, propensities)) is None:
        return propensities
    size, allowed = log.observed.sizes[log.rows], log.n_allowed()[log.rows]
    slot = log.observed.ranks if log.positions is None else log.positions
    readings = {
        "a slot's chance": [allowed, allowed - slot],
        "the whole set's chance": [special.comb(allowed, size), special.perm(allowed, size)],
    }
    for meaning, counts in readings.items():
        if any(np.allclose(propensities * count, 1, rtol=0.02) for count in counts):
            note(
                f"The propensities are {meaning} under a uniform logger, and were converted to each action's."
            )
            return size / allowed
    if size.max() == 1:
        cause = "Are they on another scale, or does the log lack an impression column?"
    elif np.allclose(propensities, propensities[log.observed.starts[log.rows]]) and excess > 1.5 * size.max():
        cause = "They look like the whole set's chance, from which an action's cannot be worked out."
    else:
        cause = "If each is a slot's chance given the earlier slots, name the column slot_probability."
    raise InputError(
        "the propensities cannot be the chance that an action is in the shown set: actions were shown "
        f"about {excess:,.3g} times as often as they say. {cause}"
    )


def _excess_weight(log: Log, propensities: Floats) -> float | None:
    """The mean weight that a row puts on an action, which is at most 1, if it is clearly more.

    The action is one drawn from the other rows, so it does not matter how many the log never shows.
    """
    others = (log.counts[log.items] - 1) / max(len(log.observed) - log.observed.sizes.max(), 1)
    weights = log.observed.sums(others / propensities)
    # A few propensities that were rounded to almost nothing do not make the column another quantity.
    is_clear = -upper_bound(-np.minimum(weights, 10), 0, FALSE_ALARM) > TOLERATED
    return float(weights.mean()) if is_clear else None
