"""Format 1's record of a set model's training rows, which cannot be turned into today's.

Each row, and each run of rows, set one bit of a table. Only matches well beyond chance count.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from oracles.arrays import Array, Mask

from ..data import Log
from ..evaluation.training_rows import HARMLESS_SHARE, context_hashes, mix, number_hashes
from ..storage.saved import saved

RUN_LENGTH, SHUFFLES, FALSE_ALARM = 32, 4, 1e-5


@saved("format 1 sketch", "once repeated stride n_once n_twice")
@dataclass(frozen=True)
class Sketch:
    """Bit tables of the hashes that occurred once, and more often. One hash in `stride` was kept."""

    once: Array
    repeated: Array
    stride: int
    n_once: int
    n_twice: int

    def recognises(self, hashes: Array, decoys: list[Array], cluster: int = 1) -> bool:
        """Whether clearly too many of the rare hashes are known. `cluster` hashes count as one event."""
        from scipy.stats import betabinom

        known, rare = self._count(hashes)
        decoys_known, decoys_rare = np.sum([self._count(decoy) for decoy in decoys], axis=0)
        # Good and Turing: new rows are unseen or seen once in the proportion n_once to 2 n_twice.
        evidence = self.n_once + 2 * self.n_twice + 2
        repeats, shared_bits = (2 * self.n_twice + 1) / evidence, np.unpackbits(self.once).mean()
        chance = max(1 - (1 - repeats) * (1 - shared_bits), decoys_known / (decoys_rare + 1))
        if known <= rare * (chance + HARMLESS_SHARE * (1 - chance)):
            return False
        prior = np.array([chance, 1 - chance]) * evidence / (2 * cluster)
        return bool(betabinom.sf(known // cluster - 1, -(-rare // cluster), *prior) < FALSE_ALARM)

    def _count(self, hashes: Array) -> tuple[int, int]:
        values = np.unique(hashes[(hashes >> 40) % self.stride == 0])
        rare = values[~_look_up(self.repeated, values)]
        return int(_look_up(self.once, rare).sum()), len(rare)


@saved("format 1 fingerprint", "digest rows runs")
@dataclass(frozen=True)
class Fingerprint:
    """Stands in for `TrainingRows`."""

    digest: str
    rows: Sketch
    runs: Sketch

    def found_in(self, log: Log) -> bool:
        contexts, outcomes = context_hashes(log), np.zeros(len(log), np.uint64)
        rewards = log.values if log.totals is None else log.totals[log.rows]
        np.add.at(outcomes, log.rows, mix(number_hashes(rewards) + (log.items + 1).astype(np.uint64)))
        hashes, shuffle = mix(contexts + outcomes), np.random.default_rng(0).permutation
        decoys = [mix(contexts + shuffle(outcomes)) for _ in range(SHUFFLES)]
        return (
            str(hashes.sum()) == self.digest
            or self.rows.recognises(hashes, decoys)
            or self.runs.recognises(_run_hashes(hashes), [_run_hashes(decoys[0])], RUN_LENGTH)
        )


def _look_up(table: Array, hashes: Array) -> Mask:
    return np.unpackbits(table).view(bool)[hashes % (8 * len(table))]


def _run_hashes(hashes: Array) -> Array:
    sums, changes = np.cumsum(mix(hashes[1:] + 3 * hashes[:-1])), np.cumsum(hashes[1:] != hashes[:-1])
    varied = changes[RUN_LENGTH:] - changes[:-RUN_LENGTH] > RUN_LENGTH // 2
    return (sums[RUN_LENGTH:] - sums[:-RUN_LENGTH])[varied]
