"""What a column of context holds, judged by its name and its cells."""

import polars as pl

from ..kinds import IDENTIFIER, kind_of_numbers
from .dates import clock_hours, looks_like_dates
from .numbers import MISSING_NUMBER, NumberReader, as_text, filled_text, parse, plain_numbers

SAMPLE_ROWS = 1_000
FEW_LEVELS = 20


def infer_kind(numbers: NumberReader, name: str) -> str:
    """A kind of context, or one of the `NOT_CONTEXT` things. A stray word among numbers is an error."""
    cells = numbers.table.columns[name]
    if isinstance(cells.dtype, pl.List | pl.Array) and cells.count():
        problem = f"is a list; give each of its values a column, or pass --column {f'{name}=ignored'!r}"
        raise numbers.table.error(cells.is_not_null().arg_true()[0], name, problem)
    if cells.dtype in (pl.Binary, pl.Object, pl.Struct):
        return "a shape or other object"
    if cells.dtype in (pl.Categorical, pl.Enum):
        return "category"
    if not (cells.dtype.is_numeric() or cells.dtype == pl.Duration) and (kind := _kind_of_text(cells)):
        return kind
    values, strays = numbers.attempt(name)
    if strays is not None:
        if _is_category(name, cells, values, strays):
            return "category"
        advice = f"mend it or, if the column holds labels, pass --column {f'{name}=category'!r}"
        raise numbers.table.error(strays.arg_true()[0], name, f"is not a number, unlike the rest; {advice}")
    kind = kind_of_numbers(name, values.to_numpy())
    return "category" if kind == "number" and _whole(values) and _holds_codes(name, cells) else kind


def _kind_of_text(cells: pl.Series) -> str | None:
    """The kind that a sample settles, which spares reading every cell as a number."""
    sample = filled_text(cells.gather_every(1 + len(cells) // SAMPLE_ROWS), MISSING_NUMBER).drop_nulls()
    if plain_numbers(sample) is not None:
        return None
    if looks_like_dates(cells):
        return "date"
    if 2 * clock_hours(sample).count() > len(sample):
        return "time of day"
    no_numbers = len(sample) > 100 and not any(parse(sample, mark).count() for mark in ".,")
    booleans = sample.str.contains("(?i)^(true|false|yes|no)$").all()
    return "category" if no_numbers and not booleans else None


def _is_category(name: str, cells: pl.Series, values: pl.Series, strays: pl.Series) -> bool:
    """Numbers and words make a category only if the words are too many to be typos."""
    n_words, n_numbers = int(strays.sum()), values.count()
    if _holds_codes(name, cells):
        return True
    if not _whole(values):
        # Decimals beside cells such as "about 3.5" are measurements, however few they are.
        return n_words > n_numbers and not as_text(cells.filter(strays)).str.contains(r"\d[.,]\d").all()
    return n_words > n_numbers or (n_words > max(2, n_numbers / 10) and values.n_unique() <= FEW_LEVELS)


def _holds_codes(name: str, cells: pl.Series) -> bool:
    """Whether a column is named as an id, or has a cell such as `007`."""
    padded = cells.dtype == pl.String and cells.str.contains(r"^\s*0[0-9]+\s*$").any()
    return padded or IDENTIFIER.fullmatch(name) is not None


def _whole(values: pl.Series) -> bool:
    return (values.floor() == values).all()
