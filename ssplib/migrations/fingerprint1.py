"""Recognise training rows in another log, without keeping them.

Each row sets one bit of a table. Rows also match by chance, through a shared bit or because a log with few
distinct contexts repeats itself, so only matches well beyond chance count.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import stats

from oracles.arrays import Array, Mask, Matrix

from .log import Log, row_chunks

BITS_A_ROW = 32
MOST_BITS = 2**21
RUN_LENGTH = 32
SHUFFLES = 4
FALSE_ALARM = 1e-5
HARMLESS_SHARE = 0.01


@dataclass(frozen=True)
class Sketch:
    """Which hashes occurred once, and which more often.

    Attributes:
        once, repeated: packed bit tables.
        stride: only one hash in this many is kept, so that the tables of a huge log do not fill up.
        n_once, n_twice: how many hashes occurred that often.
    """

    once: Array
    repeated: Array
    stride: int
    n_once: int
    n_twice: int

    @classmethod
    def of(cls, hashes: Array) -> Sketch:
        stride = 1 + 4 * len(hashes) // MOST_BITS
        values, counts = np.unique(_sample(hashes, stride), return_counts=True)
        once, repeated = _table(values[counts == 1]), _table(values[counts > 1])
        return cls(once, repeated, stride, int((counts == 1).sum()), int((counts == 2).sum()))

    def recognises(self, hashes: Array, decoys: list[Array], cluster: int = 1) -> bool:
        """Whether clearly too many of the rare hashes are known. `cluster` hashes count as one event."""
        known, rare = self._count(hashes)
        decoys_known, decoys_rare = np.sum([self._count(decoy) for decoy in decoys], axis=0)
        # Good and Turing: new rows are unseen or seen once in the proportion n_once to 2 n_twice.
        evidence = self.n_once + 2 * self.n_twice + 2
        repeats, shared_bits = (2 * self.n_twice + 1) / evidence, np.unpackbits(self.once).mean()
        chance = max(1 - (1 - repeats) * (1 - shared_bits), decoys_known / (decoys_rare + 1))
        if known <= rare * (chance + HARMLESS_SHARE * (1 - chance)):
            return False
        prior = np.array([chance, 1 - chance]) * evidence / (2 * cluster)
        return bool(stats.betabinom.sf(known // cluster - 1, -(-rare // cluster), *prior) < FALSE_ALARM)

    def _count(self, hashes: Array) -> tuple[int, int]:
        """Of the distinct hashes that the log did not repeat: how many it had, and how many there are."""
        values = np.unique(_sample(hashes, self.stride))
        rare = values[~_look_up(self.repeated, values)]
        return int(_look_up(self.once, rare).sum()), len(rare)


@dataclass(frozen=True)
class Fingerprint:
    """What a model keeps of its training log: at most a megabyte, from which no row can be read back.

    Attributes:
        digest: a hash of the whole log, in any order.
        rows: a sketch of the rows.
        runs: a sketch of runs of consecutive rows, which are distinctive even where single rows are not.
    """

    digest: str
    rows: Sketch
    runs: Sketch

    @classmethod
    def of(cls, context: Matrix, log: Log) -> Fingerprint:
        hashes = _mix(_context_hashes(context) + _outcome_hashes(log))
        return cls(str(hashes.sum()), Sketch.of(hashes), Sketch.of(_run_hashes(hashes)))

    def found_in(self, context: Matrix, log: Log) -> bool:
        """Whether a log holds enough training rows to flatter an evaluation."""
        contexts, outcomes = _context_hashes(context), _outcome_hashes(log)
        hashes = _mix(contexts + outcomes)
        # Shuffled outcomes show how often rows match merely because the same contexts came back.
        shuffle = np.random.default_rng(0).permutation
        decoys = [_mix(contexts + shuffle(outcomes)) for _ in range(SHUFFLES)]
        return (
            str(hashes.sum()) == self.digest
            or self.rows.recognises(hashes, decoys)
            or self.runs.recognises(_run_hashes(hashes), [_run_hashes(decoys[0])], RUN_LENGTH)
        )


def _sample(hashes: Array, stride: int) -> Array:
    return hashes[(hashes >> 40) % stride == 0]


def _table(hashes: Array) -> Array:
    bits = np.zeros(min(BITS_A_ROW * (len(hashes) + 8), MOST_BITS), bool)
    bits[hashes % len(bits)] = True
    return np.packbits(bits)


def _look_up(table: Array, hashes: Array) -> Mask:
    return np.unpackbits(table).view(bool)[hashes % (8 * len(table))]


def _mix(values: Array) -> Array:
    """The SplitMix64 finaliser: a fixed scrambling of unsigned 64-bit integers, the same on every machine."""
    values = (values ^ values >> 30) * 0xBF58476D1CE4E5B9
    values = (values ^ values >> 27) * 0x94D049BB133111EB
    return values ^ values >> 31


def _number_hashes(values: Array) -> Array:
    """Hashes of the first eight digits or so, which survive rounding in sums and in text files."""
    return _mix((values + 0.0).view(np.uint64) + 2**26 >> 27)


def _context_hashes(context: Matrix) -> Array:
    n_rows, n_features = context.shape
    directions = _mix(np.arange(1, 2 * n_features + 1, dtype=np.uint64)).reshape(n_features, 2) / 2**64
    projections = np.concatenate([context[rows] @ directions for rows in row_chunks(n_rows, 100)])
    return _mix(_number_hashes(projections).sum(axis=1))


def _outcome_hashes(log: Log) -> Array:
    hashes = []
    for rows in row_chunks(*log.shown.shape):
        slots = _mix(_number_hashes(log.rewards[rows]) + (log.shown[rows] + 1).astype(np.uint64))
        hashes.append(slots.sum(axis=1, where=log.shown[rows] >= 0))
    return np.concatenate(hashes)


def _run_hashes(hashes: Array) -> Array:
    """A hash of each run, but for monotonous ones: any two sorted logs share those."""
    sums = np.cumsum(_mix(hashes[1:] + 3 * hashes[:-1]))
    changes = np.cumsum(hashes[1:] != hashes[:-1])
    varied = changes[RUN_LENGTH:] - changes[:-RUN_LENGTH] > RUN_LENGTH // 2
    return (sums[RUN_LENGTH:] - sums[:-RUN_LENGTH])[varied]
