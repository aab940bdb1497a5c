"""The forecasting methods, one a file. Importing them registers the types that a model file may hold."""

from .additive import Additive
from .category_effects import CategoryEffects
from .cold_start import ColdStart
from .discriminant import Discriminant
from .factors import Factors
from .history import History
from .kernel_ridge import KernelRidge
from .pooled_linear import PooledLinear
from .quadratic import Quadratic
from .reduced_rank import ReducedRank
from .regressor import EachItem
from .ridge import Ridge
from .screening import Screening
from .self_selection import SelfSelection
from .stepwise import Stepwise
from .trees import BoostedTrees

__all__ = [
    "Additive",
    "BoostedTrees",
    "CategoryEffects",
    "ColdStart",
    "Discriminant",
    "EachItem",
    "Factors",
    "History",
    "KernelRidge",
    "PooledLinear",
    "Quadratic",
    "ReducedRank",
    "Ridge",
    "Screening",
    "SelfSelection",
    "Stepwise",
]
