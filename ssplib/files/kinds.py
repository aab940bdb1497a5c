"""The kinds of column, and the part of the rule for them that needs only a name and numbers."""

import re

import numpy as np

from oracles.arrays import Floats

from ..data.schema import CONTEXT_KINDS
from .clocks import numbered_dates

KINDS = (*CONTEXT_KINDS, "edge feature", "ignored")
NOT_CONTEXT = ("empty", "a row index", "a shape or other object")
MISSING = ["", "na", "n/a", "#n/a", "NaN", "null", "<na>", "\\N"]
NAMELESS = re.compile(r"column \d+|unnamed: ?[\d.]+|\.\.\.\d+|__index_level_0__")
ROW_NUMBER = re.compile(r"index|level_0|id|row|row_?(id|nr|number)")
IDENTIFIER = re.compile(r"(.*[_ ])?[Ii][Dd]|.*[a-z]Id")


def kind_of_numbers(name: str, values: Floats) -> str:
    """What a column of numbers holds, judged by its name and its values."""
    if not len(known := values[~np.isnan(values)]):
        return "empty"
    if numbered_dates(name, known) is not None:
        return "date"
    nameless, counter = NAMELESS.fullmatch(name.lower()), ROW_NUMBER.fullmatch(name.lower())
    if not (nameless or counter or IDENTIFIER.fullmatch(name)) or (np.floor(known) != known).any():
        return "number"
    if nameless or (counter and len(np.unique(known)) == len(known)):
        return "a row index"
    return "category" if IDENTIFIER.fullmatch(name) else "number"
