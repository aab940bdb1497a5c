"""Work out from the log itself how the logger chose, when that was not recorded."""

import numpy as np
from scipy import sparse, special

from oracles.arrays import Floats, Matrix

from ..data import Log, Pairs
from ..data.pairs import row_chunks, spaced_rows
from ..forecast.fitting import fit_forecast
from ..forecast.protocol import CrossFit, forecast_rows

SAMPLE_CELLS, FEWEST_SAMPLE_ROWS = 1_000_000, 500
# No allowed action is taken to be rarer in a row than this share of its overall rate.
RATE_FLOOR = 0.1


def fit_chances(log: Log, possible: Pairs, happened: Floats) -> CrossFit:
    """Cross-fit the chance that a pair is observed, from whether each of the possible pairs was."""
    flags = Log(
        schema=log.schema, context=log.context, observed=possible, values=happened, new_items=log.new_items
    )
    return fit_forecast("auto", flags.prepared())


def estimate_propensities(log: Log) -> Floats:
    """By pair, the chance of the shown action, forecast from the context out of fold."""
    n_rows, n_actions, overall = len(log), log.n_items, (log.counts + 1) / len(log)
    if n_actions * FEWEST_SAMPLE_ROWS > SAMPLE_CELLS or not log.features.shape[1]:
        return _context_free(log)
    sample = spaced_rows(n_rows, SAMPLE_CELLS // n_actions)
    allowed, shown = log[sample].allowed(), log[sample].observed.mask(n_actions)
    fit = fit_chances(log[sample], Pairs.of_mask(allowed), 1.0 * shown[allowed])
    held_out = fit.held_out_rows(np.arange(len(sample)))

    chances, expected_times = [], np.zeros(n_actions)
    for rows in row_chunks(n_rows, n_actions):
        chunk, sampled = log[rows], (sample >= rows.start) & (sample < rows.stop)
        assert fit.log.encoding is not None
        rates = forecast_rows(fit.whole, chunk.encoded(fit.log.encoding))
        rates[sample[sampled] - rows.start] = held_out[sampled]
        rates = np.maximum(rates, RATE_FLOOR * overall) * chunk.allowed()
        # A row's chances add up to the size of its set.
        rates *= (chunk.observed.sizes / np.maximum(rates.sum(axis=1), 1e-300))[:, None]
        expected_times += rates.sum(axis=0)
        chances.append(rates[chunk.rows, chunk.items])
    # An action's chances add up to the times that it was shown, which brings in the rows not sampled.
    return np.minimum(np.concatenate(chances) * log.counts[log.items] / expected_times[log.items], 1)


def estimate_pairs(log: Log) -> Floats:
    """The share of rows that show both of two actions, actions x actions."""
    return _times_together(log).toarray() / len(log)


def looks_uniform(log: Log) -> bool:
    """Whether the propensities are those of uniform sets, and no pair is too common for that.

    Propensities alone do not settle it: a logger that rotates fixed sets has the same ones.
    """
    size, n_allowed = log.observed.sizes, log.n_allowed()
    uniform = size / np.maximum(n_allowed, 1)
    if log.propensities is None or not np.allclose(log.propensities, uniform[log.rows], rtol=0.01):
        return False
    commonest = sparse.triu(_times_together(log), k=1).max()
    expected = (uniform * (size - 1) / np.maximum(n_allowed - 1, 1)).sum()
    return commonest == 0 or special.gammainc(commonest, expected) * log.n_items**2 > 1e-4


def _context_free(log: Log) -> Floats:
    """Each action's share of the rows that allow it."""
    times_allowed = np.full(log.n_items, len(log))
    if log.candidates is not None:
        times_allowed = np.bincount(log.candidates.items, minlength=log.n_items)
    elif log.excluded is not None:
        times_allowed -= np.bincount(log.excluded.items, minlength=log.n_items)
    return np.minimum(log.counts[log.items] / times_allowed[log.items], 1)


def _times_together(log: Log) -> Matrix:
    members = sparse.csr_array((np.ones(len(log.items)), (log.rows, log.items)), (len(log), log.n_items))
    return members.T @ members
