"""A table gives the same result however it was saved, or an error that names the cell."""

import gzip
import re
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from ssplib import InputError, read_observations
from ssplib.errors import Note
from ssplib.files.requests import read_requests

CLEAN = """\
date,zone,rain,temp,a->b,b->c
2024-01-02,007,true,1200.5,3.25,4
2024-01-13,7,false,-2.5,,5
2024-02-01,café north,false,,1.5,6
"""
CONTEXT = {
    "date": [datetime(2024, 1, 2), datetime(2024, 1, 13), datetime(2024, 2, 1)],
    "zone": ["007", "7", "café north"],
    "rain": [1, 0, 0],
    "temp": [1200.5, -2.5, None],
}
COSTS = [[3.25, 4], [np.nan, 5], [1.5, 6]]
SEMICOLONS = CLEAN.replace(",", ";")


def dated(spelling):
    return re.sub(r"\d{4}-\d\d-\d\d", lambda day: date.fromisoformat(day[0]).strftime(spelling), CLEAN)


def each_line(change):
    return "".join(change(number, line) + "\n" for number, line in enumerate(CLEAN.splitlines()))


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "full-width digits": CLEAN.replace("3.25", "\uff13\uff0e\uff12\uff15"),
    "accountants": CLEAN.replace("-2.5", "($2.5)"),
    "title": "Times for a->b, January\n\n" + CLEAN,
    "padded title": "Times,,,,,\nExported,today,,,,\n,,,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n") + " \n,,,,,\n",
    "rule under the header": CLEAN.replace("\n", "\n-,-,-,-,-,-\n", 1),
    "spaces": CLEAN.replace(",", " , ").replace("->", " -> "),
    "quotes after spaces": each_line(lambda _, line: '"' + line.replace(",", '", "') + '"'),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "row index": each_line(lambda number, line: f"{number - 1 if number else ''},{line}"),
    "index saved twice": each_line(lambda number, line: f"{number or 'Unnamed: 0'},{line}"),
    "boolean case": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "split accents": CLEAN.replace("é", "e\u0301"),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "dots": dated("%d.%m.%Y"),
    "month name": dated("%d %b %Y"),
    "long date": dated('"%A, %B %d, %Y"'),
    "midnight": dated("%Y/%m/%d 12:00 AM"),
    "compact": dated("%Y%m%d"),
    "serials": CLEAN.replace("2024-01-02", "45293")
    .replace("2024-01-13", "45304")
    .replace("2024-02-01", "45323"),
}


def assert_clean(table):
    assert table.X.to_dict(as_series=False) == CONTEXT
    assert list(table.graph.edges) == [("a", "b"), ("b", "c")]
    np.testing.assert_array_equal(table.costs, COSTS)


@pytest.mark.parametrize("way", SAVED)
def test_text_as_people_save_it(write, way):
    assert_clean(read_observations(write(SAVED[way])))


def test_every_container(write, tmp_path):
    frame = pl.DataFrame(
        CONTEXT | dict(zip(["a->b", "b->c"], np.transpose(COSTS), strict=True)), nan_to_null=True
    )
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_excel(tmp_path / "t.xlsx", position="B3")
    in_pandas = pd.DataFrame(frame.to_dict(as_series=False))
    packed = write(gzip.compress(CLEAN.encode()), "T.CSV.GZ")
    for source in (
        tmp_path / "t.parquet",
        tmp_path / "t.xlsx",
        packed,
        frame,
        in_pandas,
        in_pandas.set_index("date"),
    ):
        assert_clean(read_observations(source))


def test_a_sheet_keeps_every_digit_and_its_cover_is_skipped(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write("A1", "Read me")
        book.add_worksheet().write_column("A1", ["a->b", 1.23456789e-12, 1 / 3])
        book.worksheets()[1].write_column("B1", ["zone", "007", 12])
    table = read_observations(tmp_path / "t.xlsx")
    assert table.costs[:, 0] == pytest.approx([1.23456789e-12, 1 / 3], rel=1e-15, abs=0)
    assert table.X["zone"].to_list() == ["007", "12"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-2.5", "cold"), "line 3, column 'temp': 'cold' is not a number"),
        ("Title\n\n" + CLEAN.replace(",5\n", ",slow\n"), "line 5, column 'b->c': 'slow' is not a number"),
        (CLEAN.replace("1200.5", "inf"), "line 2, column 'temp'.*finite"),
        (CLEAN.replace("2024-01-13", "2024-13-45"), "line 3, column 'date'.*not a date"),
        (dated("%d/%m/%Y").replace("13/", "12/"), "line 2, column 'date'.*day or the month first"),
        ("x;a->b\n1;1,234\n2;5\n", "line 2, column 'a->b'.*thousands"),
        ("x;a->b\n1;1.234\n2;5\n", "line 2, column 'a->b'.*thousands"),
        (CLEAN.replace("false,-2.5", "-2.5"), "line 3: 5 fields"),
        (CLEAN.replace("café north", "café, north"), "line 4: 7 fields"),
        (CLEAN.replace("007", '"007'), "line 2: the quotes"),
        (CLEAN + "Total,,,1198,4.75,15\n", "line 5.*totals"),
        (CLEAN.replace("rain", "temp"), "2 columns named 'temp'"),
        (CLEAN.replace("b->c", "a -> b"), "name the same edge"),
        (CLEAN.encode("latin-1"), "line 4.*UTF-8"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "empty"),
        ("x,a-b\n1,2\n", "no costs.*'x', 'a-b'"),
    ],
)
def test_what_cannot_be_read_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_observations(write(text))


def test_a_stray_word_far_down_a_long_file(write):
    rows = [f"{number}.5,1\n" for number in range(3000)]
    rows[2500] = "oops,1\n"
    with pytest.raises(InputError, match="line 2502, column 'x': 'oops'"):
        read_observations(write("x,a->b\n" + "".join(rows)))


def test_kinds_are_judged_and_can_be_set(write):
    rows = "".join(
        f"{size},{row % 2},8:{row}0 PM,,1.{row % 2}0,1\n" for row, size in enumerate(["1", "2", "3+"] * 2)
    )
    path = write("size,store_id,clock,notes,version,a->b\n" + rows)
    table = read_observations(path, kinds={"Size": "category", "version": "category"})
    assert list(table.schema.columns.values()) == [
        "category",
        "category",
        "time of day",
        "ignored",
        "category",
        "cost",
    ]
    assert table.X["clock"][3] == 20.5
    assert table.X["version"][1] == "1.10"


def test_a_later_table_is_read_as_in_training(write):
    trained = read_observations(write(dated("%m/%d/%Y")))
    later = write("TEMP;extra;Date;Rain;zone\n1,234;x;03/04/2024;no;7.0\n2,5;y;03/04/2024;;012\n")
    with pytest.warns(Note, match="does not use.*'extra'"):
        table = read_requests(later, trained.schema)
    assert table.X[list(CONTEXT)].rows() == [
        (datetime(2024, 3, 4), "7", 0, 1.234),
        (datetime(2024, 3, 4), "012", None, 2.5),
    ]
    with pytest.raises(InputError, match=r"lacks columns.*'rain'"):
        read_requests(write("date,zone,temp\n2024-01-01,1,1\n"), trained.schema)


def test_one_column_with_decimal_commas_is_not_two(write):
    trained = read_observations(write("x,a->b\n0.5,1\n"))
    table = read_requests(write("x\n1,5\n2,5\n"), trained.schema)
    assert table.X["x"].to_list() == [1.5, 2.5]


@pytest.mark.parametrize("style", ["[h]:mm:ss", "mm:ss", "hh:mm:ss"])
def test_durations_and_times_of_day_in_a_workbook(tmp_path, style):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["start", "a->b"])
        sheet.write_column(1, 0, [time(8, 30), time(23, 15)], book.add_format({"num_format": "h:mm"}))
        spans = [timedelta(minutes=5), timedelta(hours=30, seconds=0.5)]
        sheet.write_column(1, 1, spans, book.add_format({"num_format": style}))
    log = read_observations(tmp_path / "t.xlsx")
    assert log.values.tolist() == pytest.approx([300, 108_000.5]) and log.X["start"].to_list() == [8.5, 23.25]
