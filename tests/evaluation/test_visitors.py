import numpy as np

from ssplib import evaluate_picks, make_log
from ssplib.evaluation.visitors import visitors, with_visitors_together


def log_of(X, liked):
    shown = np.random.default_rng(1).integers(2, size=(len(X), 1))
    return make_log(X, 1.0 * (shown == liked[:, None]), shown, np.full(shown.shape, 0.5))


def returning(n_people=100, n_rows=4000):
    rng = np.random.default_rng(0)
    people = rng.integers(n_people, size=n_rows)
    return people, log_of(rng.normal(size=(n_people, 4))[people], people % 2)


def test_rich_contexts_that_repeat_are_one_visitor():
    people, log = returning()
    first = visitors(log.prepared())
    assert (people[first] == people).all() and len(set(first)) == 100


def test_contexts_that_repeat_by_chance_are_not():
    X = np.random.default_rng(0).integers(5, size=(4000, 3)).astype(float)
    assert visitors(log_of(X, X[:, 0] % 2).prepared()) is None


def test_each_visitor_ends_in_one_run_of_rows():
    ordered = with_visitors_together(returning()[1].prepared())
    assert np.count_nonzero(np.diff(ordered.features[:, 0])) == 99


def test_an_interval_is_as_wide_as_its_visitors_warrant():
    _, log = returning()
    low, high = evaluate_picks(np.zeros((4000, 1), int), log, 0.5).interval
    assert high - low > 0.9 * 2 * 1.96 * 0.5 / np.sqrt(100)
