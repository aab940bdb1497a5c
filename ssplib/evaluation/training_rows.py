"""Recognise a model's training rows in another log, without keeping them.

A visitor may come back, so a known context proves nothing. A known context, or a known run of rows, that is
followed time after time by exactly the same outcome does. So does a log without one new row, where training
met new ones often.
"""

from __future__ import annotations

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from oracles.arrays import Array, Floats

from ..data import Log
from ..data.pairs import row_chunks
from ..errors import InputError
from ..storage.saved import saved

MOST_KEYS, RUN_LENGTH = 30_000, 16
EVIDENCE_BITS, HARMLESS_SHARE = 30, 0.01


@saved("training rows", "digest rows novelty keys checks")
@dataclass(frozen=True)
class TrainingRows:
    """Hashes of a log. Of a large one, only the least are kept.

    Attributes:
        digest: of the whole log, in any order.
        rows, novelty: the distinct rows, and the chance that a fresh row is none of them (Good and Turing).
        keys, checks: the contexts, and then the runs, that occurred once, with a byte of each one's outcome.
    """

    digest: str
    rows: Array
    novelty: float
    keys: list[Array]
    checks: list[Array]

    @classmethod
    def of(cls, log: Log) -> TrainingRows:
        rows, views, outcomes, _ = _hashes(log)
        keys, checks, most = [], [], 2**32 * MOST_KEYS / len(log)
        for key in views:
            least = np.flatnonzero(key >> 32 <= most)
            distinct, first, counts = np.unique(key[least], return_index=True, return_counts=True)
            keys.append(distinct[counts == 1])
            checks.append(outcomes[least[first[counts == 1]]].astype(np.uint8))
        distinct, counts = np.unique(rows[rows >> 32 <= most], return_counts=True)
        return cls(str(rows.sum()), distinct, float((counts == 1).sum() / max(counts.sum(), 1)), keys, checks)

    def found_in(self, log: Log) -> bool:
        """Whether an encoded log, in time order, holds enough training rows to flatter an evaluation."""
        rows, views, outcomes, values = _hashes(log)
        for key, keys, checks in zip(views, self.keys, self.checks, strict=False):
            known = np.flatnonzero(np.isin(key, keys))
            if len(known) > HARMLESS_SHARE * np.count_nonzero(key <= keys.max(initial=0)):
                differ = checks[np.searchsorted(keys, key[known])] != outcomes[known].astype(np.uint8)
                would_differ, bits = 1 - _frequencies(values)[known], -np.log2(_frequencies(outcomes)[known])
                if differ.sum() <= would_differ.sum() / 20 and bits.sum() > EVIDENCE_BITS:
                    return True
        sample = rows[rows <= self.rows.max(initial=0)]
        # Training's own rows are as varied as it was. Rows whose ids it never met all look alike.
        is_varied = 2 * len(np.unique(sample)) > len(sample) * self.novelty > EVIDENCE_BITS
        nothing_new = is_varied and np.isin(sample, self.rows).all()
        return bool(nothing_new) or str(rows.sum()) == self.digest


def refuse_training_rows(training_rows: TrainingRows, log: Log) -> None:
    """Raise if a model would be marked on rows that it learned from."""
    if training_rows.found_in(log.in_time_order()):
        raise InputError(
            "this log holds rows that the model was trained on, so the estimate would flatter it: "
            "evaluate on held-out rows only"
        )


def mix(values: Array) -> Array:
    """The SplitMix64 finaliser: a fixed scrambling of unsigned 64-bit integers, the same on every machine."""
    values = (values ^ values >> 30) * 0xBF58476D1CE4E5B9
    values = (values ^ values >> 27) * 0x94D049BB133111EB
    return values ^ values >> 31


def number_hashes(values: Array) -> Array:
    """Hashes of the first eight digits or so, which survive rounding in sums and in text files."""
    return mix((values + 0.0).view(np.uint64) + 2**26 >> 27)


def context_hashes(log: Log) -> Array:
    """A hash of each row's features."""
    width = log.features.shape[1]
    directions = mix(np.arange(1, 2 * width + 1, dtype=np.uint64)).reshape(width, 2) / 2**64
    projections = np.concatenate([log.features[rows] @ directions for rows in row_chunks(len(log), 100)])
    return mix(number_hashes(projections).sum(axis=1))


def _hashes(log: Log) -> tuple[Array, list[Array], Array, Array]:
    """By row: the whole of it, its context and the run before it, its outcome, and its values alone."""
    contexts = context_hashes(log)
    if log.times is not None and log.context.dates:
        contexts = mix(contexts + log.times.astype(np.int64).view(np.uint64))
    if log.users is not None:
        names = np.array([crc32(str(name).encode()) for name in log.users.names] + [0], np.uint64)
        contexts = mix(contexts + names[log.users.codes])
    codes = mix(np.arange(1, log.n_items + 1, dtype=np.uint64)) / 2**64
    shares = np.nan_to_num(log.shares)
    values = number_hashes(log.observed.sums(shares))
    outcomes = mix(number_hashes(log.observed.sums(codes[log.items] * (shares + np.pi))))
    rows = mix(contexts + outcomes)
    steps = np.cumsum(mix(np.roll(rows, 1) + 3 * np.roll(rows, 2)))
    changes = np.cumsum(rows != np.roll(rows, 1))
    # Any two sorted logs share their monotonous runs.
    varied = changes - np.roll(changes, RUN_LENGTH) > 3 * RUN_LENGTH // 4
    return rows, [contexts, mix(steps - np.roll(steps, RUN_LENGTH)) * varied], outcomes, values


def _frequencies(hashes: Array) -> Floats:
    _, inverse, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return counts[inverse] / len(hashes)
