"""A generalised linear model for each item, with a ridge penalty (Hoerl and Kennard, 1970)."""

from __future__ import annotations

from dataclasses import dataclass

from ...storage.saved import saved
from ..per_item.member import ItemSearch, PerItem


@saved("ridge forecaster")
@dataclass
class Ridge(PerItem):
    """Ridge regression on each scale that suits the values, or logistic regression if there are only two."""

    def explore(self, search: ItemSearch) -> None:
        search.linear_models()
