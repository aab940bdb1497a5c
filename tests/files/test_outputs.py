"""Files that we write."""

import csv

from ssplib.files.outputs import write_csv


def test_no_cell_starts_a_formula_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "t.csv", [[cell] for cell in ["=a", "+1", "-x", "@s", " =1", "x;=1", "a-b", -1.5]])
    cells = [cell for [cell] in csv.reader((tmp_path / "t.csv").read_text().splitlines())]
    assert cells == ["'=a", "'+1", "'-x", "'@s", "' =1", "x;'=1", "a-b", "-1.5"]
