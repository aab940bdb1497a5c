"""Forward selection of features, steps and their products for each item, as in MARS (Friedman, 1991)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...storage.saved import saved
from ..per_item.member import ItemSearch, PerItem
from ..per_item.stepwise import ForwardSelection
from ..per_item.terms import Terms

# Picking terms needs rows, more so when each says only yes or no, and it is slow an item at a time.
MIN_ROWS, MIN_CLICK_ROWS, MAX_BLOCKS = 150, 800, 200
# Interactions are tried once curves have cut the loss to this share, and rules if pairs x features² allows.
CURVED, MAX_RULE_WORK = 0.96, 8e7


@saved("stepwise forecaster")
@dataclass
class Stepwise(PerItem):
    """Finds an edge's own sensor among hundreds, and the thresholds and rules that smooth models blur."""

    def explore(self, search: ItemSearch) -> None:
        problem, (links, _) = search.problem, search.linear_models()
        enough = MIN_CLICK_ROWS if links == ["logit"] else MIN_ROWS
        if np.median(problem.cells.counts) < enough or len(search.sample.blocks) > MAX_BLOCKS:
            return
        # The selection is by least squares, so it cannot take the other links.
        links = [link for link in links if link not in ("gamma", "logit")] or ["identity"]
        simple = Terms.simple(problem.inputs)
        losses = {link: search.attempt(self, ForwardSelection(link, simple, 12)) for link in links}
        link = min(losses, key=losses.__getitem__)
        search.attempt(self, ForwardSelection(link, simple, 3))
        if search.least_loss < CURVED * search.linear_loss:
            work = problem.cells.counts.sum() * problem.inputs.components.shape[1] ** 2
            search.attempt(
                self,
                ForwardSelection(link, simple, 16, interactions=True, n_rules=12 * (work <= MAX_RULE_WORK)),
            )
