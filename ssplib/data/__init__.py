"""The data model that both jobs share, from reader to evaluation."""

from .columns import Columns, Labels
from .decisions import Decisions
from .encoding import Encoding
from .log import Log
from .pairs import Pairs
from .requests import Requests
from .schema import Schema

__all__ = ["Columns", "Decisions", "Encoding", "Labels", "Log", "Pairs", "Requests", "Schema"]
