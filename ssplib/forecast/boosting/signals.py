"""Each item's own readings in a row, and its neighbours', lined up so that one model can serve all items.

An item's readings are its `name@u->v` columns. Where columns have no such names, they are found by content:
a run of columns that follows the items one for one, or the few that go most with the item's values.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Mask, Matrix

from ...data import Log, Requests
from ...data.matrices import dense
from ...data.pairs import spaced_rows
from ...graphs.network import Network
from ...storage.saved import saved

MAX_CELLS = 30_000_000  # of columns x items, and of rows x either
MAX_RUNS, CLOSEST = 8, 3
STANDS_OUT = 6  # standard errors


@saved("signals", "numbers columns low high is_log centre picks scales neighbours")
@dataclass(frozen=True, eq=False)
class Signals:
    """Some `columns`, centred. `picks` and `scales` are signals x items; `neighbours` average the first."""

    numbers: tuple[str, ...]
    columns: Ints
    low: Floats
    high: Floats
    is_log: Mask
    centre: Floats
    picks: Ints
    scales: Floats
    neighbours: Matrix

    @classmethod
    def learn(cls, log: Log, swings: Floats) -> Signals | None:
        """From each pair's departure from its item's level. None unless items are seen in many rows."""
        assert log.encoding is not None
        numbers = () if sparse.issparse(log.context.numbers) else log.context.number_names
        n_named = sum(name in log.encoding.usual.number_names for name in log.encoding.varying)
        n_items, width = log.n_items, len(numbers) + n_named * log.n_items
        if not 0 < width * n_items <= MAX_CELLS or len(log.items) < 0.02 * len(log) * n_items:
            return None
        rows = spaced_rows(len(log), MAX_CELLS // 6 // max(width, n_items))
        pairs, places = log.observed.take(rows)
        Y, Z = np.zeros((len(rows), n_items), np.float32), _readings(log[rows], numbers)
        Y[pairs.rows, pairs.items] = swings[places]
        low, high = np.nan_to_num(np.fmin.reduce(Z)), np.nan_to_num(np.fmax.reduce(Z))
        is_log = (low > 0) & (log.schema.network is not None)
        np.log(Z, out=Z, where=is_log)
        centre = np.nansum(Z, axis=0) / np.maximum((~np.isnan(Z)).sum(axis=0), 1)
        Z = np.nan_to_num(Z - centre, copy=False).astype(np.float32)
        z_sizes, y_sizes = (np.linalg.norm(each, axis=0) + 1e-30 for each in (Z, Y))
        correlations, items = (Z / z_sizes).T @ (Y / y_sizes), np.arange(n_items)

        runs: list[Ints] = [len(numbers) + items * n_named + k for k in range(min(n_named, MAX_RUNS))]
        runs = runs or _runs(correlations)
        runs.sort(key=lambda run: -abs(correlations[run, items].mean()))
        strengths, closest = np.abs(correlations), []
        # Columns picked edge by edge flatter themselves, so they are only for want of runs.
        for _ in range(0 if runs else min(CLOSEST, width)):
            closest.append(strengths.argmax(axis=0))
            strengths[closest[-1], items] = -1
        shares = len(rows) / np.maximum(np.bincount(pairs.items, minlength=n_items), 1)
        slopes = [shares * correlations[own, items] * y_sizes / z_sizes[own] for own in closest]
        columns, picks = np.unique([*runs, *closest], return_inverse=True)
        reach = np.where(is_log, 2, 1)  # a level may drift beyond what training saw
        parts = (low / reach)[columns], (high * reach)[columns], is_log[columns], centre[columns]
        scales = np.array([np.ones(n_items)] * len(runs) + slopes)
        return cls(numbers, columns, *parts, picks, scales, _neighbours(log.schema.network, n_items))

    def of(self, requests: Requests, rows: Ints, items: Ints) -> Floats:
        """Pairs x signals. It works out every item of every row, so pass only the rows that are needed."""
        Z = _readings(requests, self.numbers)[:, self.columns].clip(self.low, self.high)
        Z = np.nan_to_num(np.log(Z, out=Z, where=self.is_log) - self.centre)
        n_items = self.picks.shape[1]
        known, first = np.minimum(items, n_items - 1), Z[:, self.picks[0]] * self.scales[0]
        own = Z[rows, self.picks[:, known]] * self.scales[:, known]
        around = (self.neighbours @ first.T).reshape(-1, n_items, len(Z))[:, known, rows]
        return np.vstack([own * (items < n_items), around, first.mean(axis=1)[rows]]).T


def _readings(requests: Requests, numbers: tuple[str, ...]) -> Floats:
    blocks = [dense(requests.context.select(numbers))]
    if (varying := requests.varying_numbers()) is not None:
        blocks.append(varying.reshape(len(requests), -1))
    return np.hstack(blocks, dtype=float)


def _runs(correlations: Floats) -> list[Ints]:
    """Columns at even steps, one an item, that go with their own items far more than with the others."""
    (width, n_items), items = correlations.shape, np.arange(correlations.shape[1])
    surplus = correlations - correlations.mean(axis=0)
    surplus -= surplus.mean(axis=1, keepdims=True)
    runs = [
        start + step * items
        for step in {1, width // n_items} - {0}
        for start in range(width - step * (n_items - 1))
    ]
    scores = np.abs([surplus[run, items].sum() for run in runs]) / (surplus.std() * n_items**0.5 + 1e-9)
    kept: list[Ints] = []
    taken = np.zeros(width, bool)
    for best in np.argsort(-scores):
        run = runs[best]
        # A slow average goes weakly with anything, but it is laid out as the first run is.
        gaps = run - (kept[0] if kept else np.nan)
        is_alike = np.ptp(gaps) == 0 and (gaps[0] % n_items == 0 or np.ptp(run) >= n_items)
        if (scores[best] > STANDS_OUT or is_alike) and not taken[run].any():
            kept.append(run)
            taken[run] = True
    return kept[:MAX_RUNS]


def _neighbours(network: Network | None, n_items: int) -> Matrix:
    """Averages of the edges one and two steps ahead of each edge, and behind it: jams spread along roads."""
    if network is None:
        return sparse.csr_array((0, n_items))
    shape, ones = (n_items, len(network.nodes)), np.ones(len(network.tails))
    into, out_of = (
        sparse.csr_array((ones, (network.arc_edges, ends)), shape) for ends in (network.heads, network.tails)
    )
    blocks = []
    for near, far in ((into, out_of), (out_of, into)):
        step = sparse.csr_array(near @ (far / np.maximum(far.sum(axis=0), 1)).T)
        blocks += [step, step @ step]
    return sparse.vstack(blocks, format="csr")
