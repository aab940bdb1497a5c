"""Work that is done once for a network, and is never saved with it."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from .network import Network

T = TypeVar("T")


def per_network(prepare: Callable[[Network], T]) -> Callable[[Network], T]:
    """Keep a function's result for as long as the network lives. The result must not hold the network."""
    results: WeakKeyDictionary[Network, T] = WeakKeyDictionary()

    @wraps(prepare)
    def prepared(network: Network) -> T:
        if network not in results:
            results[network] = prepare(network)
        return results[network]

    return prepared
