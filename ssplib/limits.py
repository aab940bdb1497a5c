"""Stated limits, set above real use. Input past one is refused before anything large is allocated."""

from .errors import LimitError

MAX_ROWS = 25_000_000
MAX_COLUMNS = 500_000
MAX_NODES = 1_000_000
MAX_EDGES = 5_000_000
MAX_ACTIONS = 10_000_000
MAX_DENSE_CELLS = 500_000_000
MAX_FILE_BYTES = 8 * 2**30
MAX_INSTANCE_COSTS = 1_000_000
MAX_MODEL_BYTES = 4 * 2**30
MAX_JSON_DEPTH = 100


def check_limit(what: str, count: int, limit: int) -> None:
    """Refuse a count that is past its limit."""
    if count > limit:
        raise LimitError(f"too many {what}: {count:,}, and the limit is {limit:,}")
