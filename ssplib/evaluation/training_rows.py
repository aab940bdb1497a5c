"""Recognise a model's training rows in another log, without keeping them.

A visitor may come back, so a known context proves nothing. A known context that is followed, time after
time, by exactly the same outcome does. Rows whose contexts repeat are known by the rows before them, or by
their outcomes.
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


@saved("training rows", "digest keys checks")
@dataclass(frozen=True)
class TrainingRows:
    """A hash of the whole log and, for each way to know a row, its least hashes and a byte to check each."""

    digest: str
    keys: list[Array]
    checks: list[Array]

    @classmethod
    def of(cls, log: Log) -> TrainingRows:
        digest, views, _ = _hashes(log)
        keys, checks = [], []
        for key, check in views:
            least = np.flatnonzero(key >> np.uint64(32) <= 2**32 * MOST_KEYS / len(key))
            distinct, first, counts = np.unique(key[least], return_index=True, return_counts=True)
            keys.append(distinct[counts == 1])
            checks.append(check[least[first[counts == 1]]].astype(np.uint8))
        return cls(digest, keys, checks)

    def found_in(self, log: Log) -> bool:
        """Whether an encoded log, in time order, holds enough training rows to flatter an evaluation."""
        digest, views, values = _hashes(log)
        for (key, check), keys, checks in zip(views, self.keys, self.checks, strict=True):
            known = np.flatnonzero(np.isin(key, keys))
            if len(known) <= HARMLESS_SHARE * np.count_nonzero(key <= keys.max(initial=0)):
                continue
            same = checks[np.searchsorted(keys, key[known])] == check[known].astype(np.uint8)
            would_differ = (1 - _frequencies(values)[known]).sum()
            if (~same).sum() <= would_differ / 20 and -np.log2(
                _frequencies(check)[known]
            ).sum() > EVIDENCE_BITS:
                return True
        return digest == self.digest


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


def _hashes(log: Log) -> tuple[str, list[tuple[Array, Array]], Array]:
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
    runs = mix(steps - np.roll(steps, RUN_LENGTH))
    return str(rows.sum()), [(contexts, outcomes), (outcomes, contexts), (runs, outcomes)], values


def _frequencies(hashes: Array) -> Floats:
    _, inverse, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return counts[inverse] / len(hashes)
