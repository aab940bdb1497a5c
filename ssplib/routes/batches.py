"""Cutting many questions into batches, so that memory stays small and a shared context is forecast once."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from oracles.arrays import Ints

from ..data import Requests

# On a graph with fewer edges, finding the equal rows costs about as much as answering them.
MIN_EDGES_TO_SHARE = 200
# This many questions under one context get a search of their own.
CROWD = 8
MIN_ROWS = 4


def batches(requests: Requests, rows: Ints, cells: int) -> Iterator[tuple[Ints, Requests, Ints]]:
    """Batches of questions, of which question i asks about `requests[rows[i]]`.

    Each is the questions, the requests to forecast (up to `cells` of rows x edges), and which of those each
    question has.
    """
    step = max(MIN_ROWS, cells // max(requests.n_items, 1))
    if len(requests) == 1:
        yield np.arange(len(rows)), requests, rows
        return
    if requests.n_items < MIN_EDGES_TO_SHARE or requests.offered is not None:
        for start in range(0, len(rows), step):
            questions = rows[start : start + step]
            yield questions, requests[start : start + step], questions - start
        return
    firsts = _first_equal_rows(requests)
    order = np.argsort(firsts, kind="stable")
    crowded = np.bincount(firsts)[firsts[order]] >= CROWD
    crowds, others = order[crowded], order[~crowded]
    for start, stop in pairwise(np.flatnonzero(np.diff(firsts[crowds], prepend=-1, append=-1)).tolist()):
        yield crowds[start:stop], requests[crowds[start : start + 1]], np.zeros(stop - start, int)
    for start in range(0, len(others), step):
        distinct, which = np.unique(firsts[others[start : start + step]], return_inverse=True)
        yield others[start : start + step], requests[distinct], which


def _first_equal_rows(requests: Requests) -> Ints:
    """For each row, the first that has the same context and closures."""
    context, closed = requests.context, requests.excluded
    keys = [*(labels.codes for labels in context.labels.values()), *context.dates.values(), requests.times]
    keys.append(None if requests.users is None else requests.users.codes)
    # Two random projections tell wide rows apart, at a fraction of the cost of comparing them.
    rng = np.random.default_rng(0)
    keys += list((requests.features @ rng.random((requests.features.shape[1], 2))).T)
    if closed is not None:
        keys += [closed.sums(weights[closed.items]) for weights in rng.random((2, requests.n_items))]
    table = np.column_stack([key for key in keys if key is not None]).astype(float, order="C")
    whole_rows = table.view(f"V{table.strides[0]}").ravel()
    _, firsts, which = np.unique(whole_rows, return_index=True, return_inverse=True)
    return firsts[which]
