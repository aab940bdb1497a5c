"""Models pass between Python and the command."""

import subprocess
import sys
from pathlib import Path

import polars as pl

from ssplib import SetSelect, load, read_log

LOG = pl.DataFrame({"item": ["hat", "cap"] * 20, "click": [1, 0] * 20, "propensity": 0.5})


def test_either_reads_the_others_model(ssplib):
    Path("now.csv").write_text("out_of_stock\nNA\nhat\n")
    SetSelect(size=1).fit(read_log(LOG)).save("python.ssp")
    assert ssplib("select predict python.ssp now.csv --json").json == {"sets": [["hat"], ["cap"]]}
    LOG.write_csv("log.csv")
    ssplib("select fit log.csv --size 1 -o command.ssp")
    assert load("command.ssp").decide("now.csv").to_json() == {"sets": [["hat"], ["cap"]]}


def test_a_model_of_arrays_knows_only_numbers(ssplib):
    log = read_log(LOG)
    SetSelect(size=1).fit(log.X, **log.feedback()).save("model.ssp")
    Path("now.csv").write_text("out_of_stock\nhat\n")
    assert "'hat'" in ssplib("select predict model.ssp now.csv", status=2).err


def test_predicting_imports_nothing_that_only_fitting_needs(ssplib):
    LOG.write_csv("log.csv")
    ssplib("select fit log.csv --size 1 -o model.ssp")
    Path("now.csv").write_text("impression\n1\n")
    words = "-X importtime -m ssplib select predict model.ssp now.csv --explore 0.1"
    done = subprocess.run([sys.executable, *words.split()], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not imported & {"sklearn", "scipy.stats", "lightgbm", "joblib", "matplotlib", "numba"}
