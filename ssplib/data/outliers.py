"""Wild values, such as 9999 for "unknown", which would otherwise decide a policy."""

from .log import Log


def without_wild_values(log: Log) -> Log:
    return log
