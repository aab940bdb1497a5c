"""The compiled search for rules such as "rain above 2 and hour below 9" that explain an item.

It scans every row some hundred times an item, which NumPy cannot do quickly enough.
"""

import numpy as np

from oracles.arrays import Floats, Ints

from ...compiling import compiled

CONDITIONS = 3
MIN_ROWS = 8
BINS = 256
UNUSED = -1


@compiled
def find_rules(bins: Ints, targets: Floats, most: int, evidence: float) -> Ints:
    """Rules found one after another, each on what the earlier ones leave unexplained.

    `bins` is features x rows. Returns rules x CONDITIONS x (feature, level, 1 for at or below the level
    and 0 for above), with the feature UNUSED where a rule has fewer conditions.
    """
    n_features, n_rows = bins.shape
    residuals = targets - targets.sum() / n_rows
    rules, rows = np.full((most, CONDITIONS, 3), UNUSED), np.empty(n_rows, np.uint32)
    found, start = 0, UNUSED
    while found < most and start < n_features:
        first, least = np.full((CONDITIONS, 3), UNUSED), evidence * (residuals**2).sum() / n_rows + 1e-12
        if start == UNUSED:
            best = _improve(bins, residuals, first, 0, rows) - least
        else:
            # An interaction can be invisible in either feature alone, so each gets a turn to go first.
            best, first[0, 0], first[0, 1] = 0.0, start, BINS // 2 - 1
        winner = first.copy()
        for side in range(2):
            rule = first.copy()
            rule[0, 2] = side
            for added in range(1, CONDITIONS):
                gain = _improve(bins, residuals, rule, added, rows)
                for condition in range(added):
                    gain = _improve(bins, residuals, rule, condition, rows)
                gain -= least * (1 + 0.5 * added)
                if gain <= max(best, 0):
                    break
                best, winner = gain, rule.copy()
        if best <= 0:
            start += 1
            continue
        for place in range(winner.size):
            rules[found, place // 3, place % 3] = winner[place // 3, place % 3]
        count = _matching(bins, winner, UNUSED, rows)
        effect = 0.0
        for row in rows[:count]:
            effect += residuals[row] / (count * (1 - count / n_rows))
        for row in rows[:count]:
            residuals[row] -= effect
        residuals += effect * count / n_rows
        found, start = found + 1, UNUSED
    return rules[:found]


@compiled
def _matching(bins: Ints, rule: Ints, skipped: int, rows: Ints) -> int:
    """List in `rows` those that meet a rule's conditions, but for one, and count them."""
    count = len(rows)
    for row in range(count):
        rows[row] = row
    for condition in range(CONDITIONS):
        feature, level, below = rule[condition, 0], rule[condition, 1], rule[condition, 2]
        if condition != skipped and feature != UNUSED:
            kept = 0
            for place in range(count):
                rows[kept] = rows[place]
                kept += (bins[feature, rows[place]] <= level) == below
            count = kept
    return count


@compiled
def _improve(bins: Ints, residuals: Floats, rule: Ints, condition: int, rows: Ints) -> float:
    """Set one condition to the best that there is, given the others. Return the squared error explained."""
    n_features, n_rows = bins.shape
    count, best = _matching(bins, rule, condition, rows), 0.0
    for feature in range(n_features):
        sums, sizes, total = np.zeros(BINS), np.zeros(BINS), 0.0
        for row in rows[:count]:
            sums[bins[feature, row]] += residuals[row]
            sizes[bins[feature, row]] += 1
            total += residuals[row]
        lower_sum, lower_size = 0.0, 0.0
        for level in range(BINS - 1):
            lower_sum, lower_size = lower_sum + sums[level], lower_size + sizes[level]
            for below in range(2):
                inside = lower_sum if below else total - lower_sum
                size = lower_size if below else count - lower_size
                spread = size * (n_rows - size) / n_rows
                if inside * inside > best * spread and MIN_ROWS <= size <= n_rows - MIN_ROWS:
                    best = inside * inside / spread
                    rule[condition, 0], rule[condition, 1], rule[condition, 2] = feature, level, below
    return best
