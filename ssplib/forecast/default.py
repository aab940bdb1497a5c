"""The members of the default forecaster, in the order in which they are tried."""

from typing import Any

from . import members


def default_members() -> list[Any]:
    """A new list, to add to or take from before it is given to a `Stack`."""
    return [
        members.Ridge(),
        members.KernelRidge(),
        members.Quadratic(),
        members.Screening(),
        members.ReducedRank(),
        members.Stepwise(),
        members.CategoryEffects(),
        members.Additive(),
        members.PooledLinear(),
        members.Factors(),
        members.ColdStart(),
        members.History(),
        members.BoostedTrees(),
        members.Discriminant(),
        members.SelfSelection(),
    ]
