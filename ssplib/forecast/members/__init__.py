"""The forecasting methods, one a file. Importing them registers the types that a model file may hold."""

from .category_effects import CategoryEffects
from .kernel_ridge import KernelRidge
from .reduced_rank import ReducedRank
from .regressor import EachItem
from .ridge import Ridge
from .screening import Screening
from .stepwise import Stepwise

__all__ = [
    "CategoryEffects",
    "EachItem",
    "KernelRidge",
    "ReducedRank",
    "Ridge",
    "Screening",
    "Stepwise",
]
