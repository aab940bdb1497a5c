"""Input past a limit is refused, and input below it stays sparse."""

import gzip
import io
import tracemalloc
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from ssplib import InputError, read_graph, read_log, read_observations
from ssplib.errors import LimitError
from ssplib.files import conforming, contents
from ssplib.limits import MAX_ROWS


def test_too_many_rows(write, tmp_path):
    with pytest.raises(LimitError, match="lines"):
        read_observations(write(b"a->b\n" + b"1\n" * (MAX_ROWS + 1)))
    pl.select(pl.repeat(True, MAX_ROWS + 1).alias("a->b")).write_parquet(tmp_path / "t.parquet")
    with pytest.raises(LimitError, match="rows"):
        read_observations(tmp_path / "t.parquet")


def test_files_that_unpack_to_far_more_than_a_table_does(write, monkeypatch):
    monkeypatch.setattr(contents, "ALWAYS_UNPACKED_BYTES", 10**6)
    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(10**7))
    files = {"t.csv.gz": gzip.compress(bytes(10**7)), "t.xlsx": workbook.getvalue()}
    for name, cell, n_rows in [("cells.parquet", 1, 10**6), ("text.parquet", "x" * 2000, 10**4)]:
        pl.select(pl.repeat(cell, n_rows)).write_parquet(packed := io.BytesIO())
        files[name] = packed.getvalue()
    for name, data in files.items():
        with pytest.raises(LimitError, match="unpacks"):
            read_log(write(data, name))


@pytest.mark.parametrize("cell", ["XFD1048576", "CV1000000"])
def test_a_far_cell_in_a_sheet(tmp_path, cell):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a->b")
        sheet.write(cell, 1)
    with pytest.raises(LimitError, match="cells"):
        read_observations(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.gr", "p sp 99999999999 1\na 1 2 3\n", "too many nodes"),
        ("g.tntp", "<NUMBER OF NODES> 99999999999\n1 2 3\n", "too many nodes"),
        ("g.json", "[" * 100_000, "nested"),
        ("g.graphml", '<!DOCTYPE g [<!ENTITY a "aaaa">]><graphml>&a;</graphml>', "entities"),
    ],
)
def test_graphs_that_claim_too_much(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read_graph(write(text, name))


def test_memory_follows_the_observations():
    lines = np.arange(40_000)
    traversals = {"time": lines.astype("M8[s]"), "u": lines % 2_024, "v": lines % 2_024 + 1, "cost": 1.5}
    shown = {"action": lines, "reward": 0, "forbidden": lines[::-1], "allowed": lines}
    read_observations({"a->b": [1]}), read_log({"action": [1], "reward": [1]})  # imports
    tracemalloc.start()
    logs = read_observations(traversals), read_log(shown)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(len(log), len(log.observed), log.n_items) for log in logs] == [
        (40_000, 40_000, n) for n in (2_024, 40_000)
    ]
    assert peak < 40e6


def test_too_many_actions(monkeypatch):
    monkeypatch.setattr(conforming, "MAX_ACTIONS", 10)
    with pytest.raises(LimitError, match="actions"):
        read_log({"action": np.arange(11), "reward": 0})
