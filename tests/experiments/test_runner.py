import importlib
import os
import sys
import threading

import networkx as nx
import numpy as np
import polars as pl
import pytest

from ssplib import InputError
from ssplib.experiments.cache_key import cache_key
from ssplib.experiments.runner import Failure, run_tasks


def divide(shared, task):
    with shared["diary"].open("a") as diary:
        diary.write(f"{task} ")
    if task == 3 and shared["diary"].with_suffix(".stop").exists():
        raise KeyboardInterrupt
    return shared["value"] / task


def test_an_interrupted_sweep_resumes_and_other_data_does_not(tmp_path):
    shared, cache = {"diary": tmp_path / "diary", "value": 12}, tmp_path / "cache"
    (tmp_path / "diary.stop").touch()
    with pytest.raises(KeyboardInterrupt):
        run_tasks(divide, [1, 2, 3, 4], shared=shared, cache=cache)
    (tmp_path / "diary.stop").unlink()
    assert run_tasks(divide, [1, 2, 3, 4], shared=shared, cache=cache) == [12, 6, 4, 3]
    assert shared["diary"].read_text() == "1 2 3 3 4 "
    assert run_tasks(divide, [1], shared=shared | {"value": 5}, cache=cache) == [5]


def test_failures_and_damaged_results_are_run_again(tmp_path):
    shared, cache = {"diary": tmp_path / "diary", "value": 12}, tmp_path / "cache"
    for _ in range(2):
        results = run_tasks(divide, [0, 2], shared=shared, cache=cache, keep_going=True)
        assert results == [Failure("ZeroDivisionError: division by zero"), 6]
        [file] = cache.iterdir()
        file.write_text("[6")
    assert shared["diary"].read_text() == "0 2 0 2 "
    with pytest.raises(ZeroDivisionError):
        run_tasks(divide, [0], shared=shared)


def test_a_task_that_crashes_its_process_fails_alone():
    def crash_on_three(shared, task):
        return os._exit(1) if task == 3 else task

    results = run_tasks(crash_on_three, range(8), jobs=2, keep_going=True)
    assert "crashed" in results.pop(3).message
    assert results == [0, 1, 2, 4, 5, 6, 7]


def test_local_workers_load_the_shared_data_once():
    def count(shared, task):
        shared.append(task)
        return os.getpid(), len(shared)

    results = run_tasks(count, range(12), shared=[], jobs=2)
    assert os.getpid() not in dict(results)
    assert len({tuple(result) for result in results}) == 12


ORACLE = """
from dataclasses import dataclass
PENALTY = 1
def helper(): return 2
@dataclass
class Mine:
    depth: int = 3
    @staticmethod
    def scale(): return 4
    def fit(self, problem):
        import neighbour
        return [helper() * PENALTY for _ in range(5)]
"""


def test_the_key_follows_a_users_source_files(tmp_path, monkeypatch):
    def key(source):
        (tmp_path / "my_oracle.py").write_text(source)
        return cache_key(importlib.import_module("my_oracle").Mine())

    monkeypatch.syspath_prepend(tmp_path)
    original = key(ORACLE)
    assert key(ORACLE) == original
    assert original not in [key(ORACLE.replace(digit, "9")) for digit in "12345"]
    (tmp_path / "neighbour.py").write_text("x = 1")
    assert key(ORACLE) != original
    assert cache_key(nameless := lambda: 1) != cache_key(nameless)


def test_the_key_follows_the_data():
    graph, frame = nx.DiGraph([(0, 1), (0, 2)]), pl.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})
    values = [graph, nx.DiGraph([(0, 2), (0, 1)]), frame, frame.reverse(), frame.rename({"a": "c"})]
    values += [np.zeros(3), np.zeros((3, 1)), np.zeros(3, int), lambda: 1, lambda: 2]
    assert len(set(map(cache_key, values))) == len(values)
    assert cache_key([graph, frame]) == cache_key([graph.copy(), frame.clone()])
    lock = threading.Lock()
    assert cache_key(lock) != cache_key(lock)


def test_a_missing_dask_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r'pip install "\.\[dask\]"'):
        run_tasks(divide, [1], scheduler="tcp://127.0.0.1:0")
