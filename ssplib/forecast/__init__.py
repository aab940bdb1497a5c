"""The forecaster that both jobs share: the mean cost or reward of any (row, item) pair."""

from . import members
from .default import default_members
from .item_means import ItemMeans
from .protocol import Forecast, Forecaster
from .stack import Stack

__all__ = ["Forecast", "Forecaster", "ItemMeans", "Stack", "default_members", "members"]
