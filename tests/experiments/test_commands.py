import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from ssplib.cli import main
from ssplib.experiments import generators

QUICK = "--splits", 1, "--forecaster", "sklearn.linear_model:LinearRegression"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def test_demo_saves_in_both_jobs(command):
    result = json.loads(command("demo", "--json"))
    assert result["routes"]["interval"][0] > 0
    assert result["sets"]["gain_interval"][0] > 0


def test_compare_routes_with_an_own_oracle_and_resume(command, tmp_path):
    problem = generators.standard_grid(100, side=2)
    columns = {f"{u}->{v}": costs for (u, v), costs in zip(problem.graph.edges, problem.costs.T, strict=True)}
    pl.DataFrame({"x": problem.X[:, 0], **columns}).write_csv("costs.csv")
    (tmp_path / "my_learner.py").write_text("from oracles import Regression\nclass Mine(Regression): ...")
    arguments = "compare", "costs.csv", "--source", 0, "--target", 3, "--oracle", "my_learner:Mine", *QUICK
    assert "my_learner:Mine, no forecaster" in command(*arguments, "-o", "first.json")
    again = command(*arguments, "-o", "again.csv", "--cache", "first.json.runs", "--json")
    assert json.loads(again) == json.loads((tmp_path / "first.json").read_text())
    assert "would overwrite the input" in command(*arguments, "-o", "costs.csv", status=2)


def test_compare_a_log_in_which_one_action_comes_late(command):
    rng = np.random.default_rng(0)
    actions = [*rng.choice(["tea", "jam"], 199), "new"]
    pl.DataFrame({"item": actions, "paid": rng.random(200), "age": rng.random(200)}).write_csv("log.csv")
    names = "--action", "item", "--reward", "paid", "--oracle", "regression"
    result = json.loads(command("compare", "log.csv", "--size", 1, *names, *QUICK, "--json"))
    assert {row["status"] for row in result["table"]} == {"ok"}
    assert "propensities were estimated" in result["setting"]


def test_compare_congestion_on_a_graph_file(command, tmp_path):
    (tmp_path / "roads.csv").write_text("from,to,time\na,b,1\nb,c,1\na,c,2\n")
    problem = "--generate", "congestion", "--graph", "roads.csv", "--source", "a", "--target", "c"
    text = command("compare", *problem, "--weight", "time", "--rows", 60, "--oracle", "guided", *QUICK)
    assert "best possible" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give a file"),
        ("x.csv", "a source and a target"),
        ("y.csv --size 2 --source a --target b", "or else a size"),
        ("x.csv --size 2 --rows 5", "--rows goes with --generate"),
        ("--generate town", "takes one of"),
        ("--generate grid --size 2", "--size goes with a log"),
        ("--generate grid -o report.pdf", "must end in"),
    ],
)
def test_wrong_options_are_named(command, arguments, message, tmp_path):
    (tmp_path / "x.csv").write_text("a->b\n1\n")
    (tmp_path / "y.csv").write_text("action,reward\na,1\n")
    assert message in command("compare", *arguments.split(), status=2)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_comparison_that_is_told_to_end_leaves_no_workers_or_data(tmp_path):
    line = [sys.executable, "-m", "ssplib", "compare", "--generate", "grid", "--repeats", "50", "--jobs", "2"]
    with subprocess.Popen(
        line, env=os.environ | {"TMPDIR": str(tmp_path)}, start_new_session=True
    ) as process:

        def others():
            found = 0
            for path in Path("/proc").glob("[0-9]*/stat"):
                with contextlib.suppress(OSError):
                    state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
                    found += session == str(process.pid) and state != "Z"
            return found

        while others() < 4 and process.poll() is None:
            time.sleep(0.2)
        assert list(tmp_path.glob("ssplib-*"))
        process.terminate()
        assert process.wait(60) == 143
    for _ in range(100):
        time.sleep(0.1 * bool(others()))
    assert not others() and not list(tmp_path.glob("ssplib-*"))
