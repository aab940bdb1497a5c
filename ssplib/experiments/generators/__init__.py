"""Generated problems whose true means are known. Equal arguments give equal problems."""

from .logs import log_from_labels, recommendations
from .roads import city, congestion, rough_grid, standard_grid
from .trips import tidal_trips

__all__ = [
    "city",
    "congestion",
    "log_from_labels",
    "recommendations",
    "rough_grid",
    "standard_grid",
    "tidal_trips",
]
