"""Terms that are products of a few simple factors: a component, or a step in one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oracles.arrays import Floats, Ints

from ...storage.saved import saved
from .projection import Inputs, spread_rows

LEVELS = 255
MAX_FACTORS = 4
MAX_STEPS = 200
MAX_FEATURES_FOR_PAIRS = 24

# A factor is one integer: 0 for the constant, or else 1 + (feature * 3 + kind) * LEVELS + level.
VALUE, ABOVE, BELOW = range(3)


def factor(feature: Ints | int, kind: Ints | int, level: Ints | int = 0) -> Ints:
    """The code of a feature's value, or of its being above or below one of its thresholds."""
    return np.asarray(1 + (feature * 3 + kind) * LEVELS + level)


@saved("terms", "thresholds factors")
@dataclass(frozen=True, eq=False)
class Terms:
    """`factors` is terms x MAX_FACTORS codes, and `thresholds` is features x LEVELS, ascending."""

    thresholds: Floats
    factors: Ints

    @classmethod
    def simple(cls, inputs: Inputs) -> Terms:
        """The constant, each feature, some steps in each, and each pair's product if they are few."""
        sample, width = np.sort(spread_rows(inputs.components), axis=0), inputs.components.shape[1]
        thresholds = np.array([_thresholds(values) for values in sample.T])
        count, features = min(MAX_STEPS // width, 31), np.arange(width)
        singles = [np.zeros(1, int), factor(features, VALUE)]
        for feature, levels in enumerate(thresholds):
            spaced = np.arange(1, count + 1) * LEVELS // (count + 1)
            if levels[0] < levels[-1]:
                singles.append(
                    factor(feature, ABOVE, spaced[np.unique(levels[spaced], return_index=True)[1]])
                )
        pairs = factor(np.array(np.triu_indices(width if width <= MAX_FEATURES_FOR_PAIRS else 0)).T, VALUE)
        return cls(thresholds, np.vstack([padded(np.concatenate(singles)[:, None]), padded(pairs)]))

    def expand(self, inputs: Inputs) -> Floats:
        return self.values(np.ascontiguousarray(inputs.components.T)).T

    def values(self, components: Floats) -> Floats:
        """Terms x rows, from the components, transposed."""
        places, features, kinds, thresholds = self._plan
        table, plain = components[features], kinds[:, 0] == VALUE
        np.copyto(table, (table > thresholds) == (kinds == ABOVE))
        table[plain] = np.clip(components[features[plain]] * np.float32(len(components) ** 0.5), -12, 12)
        table[0] = 1
        values = table[places[:, 0]]
        for place in places.T[1:]:
            used = np.flatnonzero(place)
            values[used] *= table[place[used]]
        return values

    @cached_property
    def _plan(self) -> tuple[Ints, Ints, Ints, Floats]:
        """The distinct factors, with the constant first, and each term's places among them."""
        codes = np.union1d(self.factors, [0])
        slots, levels = np.divmod(np.maximum(codes - 1, 0), LEVELS)
        features, kinds = np.divmod(slots, 3)
        return (
            np.searchsorted(codes, self.factors),
            features,
            kinds[:, None],
            self.thresholds[features, levels, None],
        )


def padded(factors: Ints) -> Ints:
    """Terms filled up with the constant factor."""
    return np.pad(factors, [*[(0, 0)] * (factors.ndim - 1), (0, MAX_FACTORS - factors.shape[-1])])


def _thresholds(ascending: Floats) -> Floats:
    """Quantiles, each moved between two seen values, where rounding cannot carry a row across it."""
    values = np.unique(ascending)
    quantiles = ascending[np.arange(1, LEVELS + 1) * len(ascending) // (LEVELS + 1)]
    above = np.minimum(np.maximum(np.searchsorted(values, quantiles), 1), len(values) - 1)
    return (values[above - 1] + values[above]) / 2
