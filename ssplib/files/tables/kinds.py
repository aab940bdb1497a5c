"""What a column of context holds, judged by its name and its cells."""

import re

import polars as pl

from ...names import label, tidy
from .dates import clock_hours, looks_like_dates, numbered_dates
from .numbers import MISSING, MISSING_NUMBER, NumberReader, as_text, filled_text, parse, plain_numbers

NAMELESS = re.compile(r"column \d+|unnamed: ?[\d.]+|\.\.\.\d+|__index_level_0__")
ROW_NUMBER = re.compile(r"index|level_0|id|row|row_?(id|nr|number)")
IDENTIFIER = re.compile(r"(.*[_ ])?[Ii][Dd]|.*[a-z]Id")
UNTIDY = r"^\s|\s$|\.0+$|[^ -~]|^\D{0,5}$"  # text that `categories` may respell
SAMPLE_ROWS = 1_000
FEW_LEVELS = 20
USELESS = ("empty", "a row index")


def judge(numbers: NumberReader, name: str) -> str:
    """A kind of context, or one of the `USELESS` things. A stray word among numbers is an error."""
    cells = numbers.table.columns[name]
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
    if not values.count():
        return "empty"
    if numbered_dates(name, values) is not None:
        return "date"
    if not (_whole(values.head(SAMPLE_ROWS)) and _whole(values)):
        return "number"
    if NAMELESS.fullmatch(name.lower()) or (ROW_NUMBER.fullmatch(name.lower()) and values.is_unique().all()):
        return "a row index"
    return "category" if _holds_codes(name, cells) else "number"


def categories(cells: pl.Series) -> pl.Series:
    """Text in which each level has one spelling, so that `3.0` in one file is `3` in another."""
    text = cells if cells.dtype == pl.String else as_text(cells)
    levels = text.unique().drop_nulls()
    suspects = levels.filter(levels.str.contains(UNTIDY)).to_list()
    changes = {cell: level for cell in suspects if (level := _level(cell)) != cell}
    return text.replace(changes) if changes else text


def _level(cell: str) -> str | None:
    word = tidy(cell).lower()
    if word in map(str.lower, MISSING):
        return None
    return word if word in ("true", "false") else str(label(cell))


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
    """Numbers and words make a category only if the words are too many to be slips."""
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
