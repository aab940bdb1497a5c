import pickle

import networkx as nx
import numpy as np
import pytest

import ssplib
from ssplib import InputError, PathGrid, SetSelect, evaluate_routes, evaluate_sets, make_log
from ssplib.evaluation.training_rows import TrainingRows

RANDOM = np.random.default_rng(0)
X, VALUES = RANDOM.normal(size=(800, 2)), RANDOM.uniform(1, 2, (800, 3))
PARTS = [np.arange(400), np.arange(400)[::-1], np.arange(5, 400, 40), np.arange(350, 800)]


@pytest.fixture(scope="module", params=["routes", "sets"])
def evaluate(request, tmp_path_factory):
    path, graph = tmp_path_factory.mktemp("models") / "model.ssp", nx.DiGraph([(0, 1), (0, 2), (1, 2)])
    model = PathGrid(graph, 0, 2) if request.param == "routes" else SetSelect(2)
    model.fit(X[:400], VALUES[:400]).save(path)
    judge = evaluate_routes if request.param == "routes" else evaluate_sets
    return lambda rows: judge(ssplib.load(path), X[rows], VALUES[rows])


@pytest.mark.parametrize("rows", PARTS, ids=["whole", "reordered", "sampled", "mixed"])
def test_training_rows_are_refused_in_both_jobs(evaluate, rows):
    assert evaluate(np.arange(400, 800)).rows == 400
    with pytest.raises(InputError, match="trained on"):
        evaluate(rows)


def clicks(seed, n_rows, n_contexts, order=None):
    rng = np.random.default_rng(seed)
    contexts = (
        np.arange(n_rows) if order in ("panel", "fixed logger") else rng.integers(n_contexts, size=n_rows)
    )
    actions = contexts % 4 if order == "fixed logger" else rng.integers(4, size=n_rows)
    table = np.column_stack([contexts, actions, rng.random(n_rows) < 0.03])
    return table[np.lexsort(table.T)] if order == "sorted" else table


def recogniser(table):
    def as_log(rows):
        return make_log(rows[:, :1] / 7, rows[:, 2], rows[:, 1], n_actions=4)

    trained = as_log(table).prepared()
    rows = TrainingRows.of(trained)
    assert len(pickle.dumps(rows)) < 1e6
    return lambda later: rows.found_in(as_log(later).encoded(trained.encoding))


@pytest.mark.parametrize("order", [None, "sorted", "panel", "fixed logger"])
@pytest.mark.parametrize("n_contexts", [1, 5, 100, 3000])
def test_fresh_logs_with_the_same_contexts_pass(n_contexts, order):
    recognises = recogniser(clicks(0, 2000, n_contexts, order))
    assert not any(recognises(clicks(seed, 200 * seed, n_contexts, order)) for seed in range(1, 21))


def test_training_rows_with_few_distinct_contexts_are_still_recognised():
    recognises = recogniser(table := clicks(0, 2000, 3))
    assert all(
        map(recognises, [table[::-1], table[1000:1500], np.vstack([clicks(1, 1000, 3), table[:1000]])])
    )


def test_a_shuffled_part_is_recognised_where_most_rows_repeat():
    table = clicks(0, 5000, 300)
    assert recogniser(table)(np.random.default_rng(0).permutation(table)[:1500])


def test_a_large_log_leaves_a_small_record_that_still_works():
    recognises = recogniser(table := clicks(0, 300_000, 10**9))
    assert recognises(table[::1_000])
    assert not recognises(clicks(1, 50_000, 10**9))
