"""Cells that hold a list, such as the forbidden actions or the closed edges of a row."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy import sparse

from oracles.arrays import Matrix

from .numbers import MISSING, filled_text

SEPARATORS = ";|,\n"


def read_lists(cells: pl.Series, names: Iterable[object]) -> tuple[Matrix, list[str]]:
    """A sparse rows x items mask, and the items. A cell is `a;b`, `a|b`, `a,b`, `a b` or `["a", "b"]`.

    A character that occurs in one of the known `names` does not separate items.
    """
    inside_names = set("".join(map(str, names)))
    marks = "".join(mark for mark in SEPARATORS + " " if mark not in inside_names)
    text = filled_text(cells, MISSING).fill_null("")
    distinct = text.unique(maintain_order=True)
    bare = distinct.str.replace(r"(?s)^[\[{](.*)[\]}]$", "${1}").str.replace_all(r"\s*->\s*", "->")
    if bare.str.contains(f"[{SEPARATORS}]").any():
        marks = marks.replace(" ", "")
    pieces = bare.str.extract_all(f"[^{re.escape(marks)}]+" if marks else "(?s).+")
    entries = pl.DataFrame({"cell": np.arange(len(distinct)), "item": pieces}).explode("item")
    entries = entries.with_columns(pl.col("item").str.strip_chars(" \t\r'\"")).filter(pl.col("item") != "")
    items = entries["item"].unique(maintain_order=True)
    places = entries["cell"].to_numpy(), codes(entries["item"], items)
    mask = sparse.csr_array((np.ones(entries.height, bool), places), shape=(len(distinct), len(items)))
    return mask[codes(text, distinct)], items.to_list()


def renumbered(mask: Matrix, numbers: list[int], n_columns: int) -> Matrix:
    """A sparse mask with each item moved to the column of its number, or dropped if that is -1."""
    entries = mask.tocoo()
    columns = np.array(numbers, np.intp)[entries.col]
    kept = columns >= 0
    return sparse.csr_array(
        (entries.data[kept], (entries.row[kept], columns[kept])), (mask.shape[0], n_columns)
    )


def codes(cells: pl.Series, distinct: pl.Series) -> np.ndarray:
    """The place of each cell among the `distinct` ones."""
    if cells.dtype.is_integer() and distinct.is_between(0, len(cells)).all():
        places = np.zeros(len(cells) + 1, np.intp)
        places[distinct.to_numpy()] = np.arange(len(distinct))
        return places[cells.to_numpy()]
    return (
        cells.cast(pl.String).cast(pl.Enum(distinct.cast(pl.String))).to_physical().to_numpy().astype(np.intp)
    )
