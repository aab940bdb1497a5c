"""The long arrays agree with the dense table that they stand for."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ssplib.data import Columns, Labels, Log, Pairs
from ssplib.errors import Note
from ssplib.names import Names

TABLES = arrays(float, (6, 4), elements=st.sampled_from([np.nan, 0, 1.5, 7]))
ROWS = st.slices(6) | st.lists(st.integers(0, 5), min_size=1).map(np.array)


@given(TABLES, ROWS)
def test_some_rows_of_a_log_are_those_rows_of_its_table(table, rows):
    log = Log.of_matrix(np.arange(6.0)[:, None], table)
    log = replace(log, excluded=Pairs.of_mask(np.isnan(table)), banned=np.array([0]))[rows]
    np.testing.assert_array_equal(log.matrix(), table[rows])
    assert log.X[:, 0].tolist() == np.arange(6)[rows].tolist()
    allowed = ~np.isnan(table[rows]) & [False, True, True, True]
    assert (log.allowed() == allowed).all() and (log.n_allowed() == allowed.sum(axis=1)).all()
    assert (log.allows(*np.indices(allowed.shape).reshape(2, -1)) == allowed.ravel()).all()


def test_a_pair_has_its_requests_attributes_or_else_its_items_usual_ones():
    log = Log.of_matrix(np.zeros((2, 0)), np.array([[1, 1], [1, np.nan]]))
    offers = Columns(np.array([[10.0], [5], [20]]), ("price",))
    catalogue = Columns(np.empty((2, 0)), labels={"brand": Labels.of(["x", "y"])})
    log = replace(log, offered=log.observed, offers=offers, catalogue=catalogue).prepared()
    found = log.attributes(np.array([1, 1, 0]), np.array([0, 1, 2]))
    np.testing.assert_array_equal(found.numbers[:, 0], [20, 5, np.nan])
    assert found.labels["brand"].tolist() == ["x", "y", None]
    assert log.encoding.usual.numbers[:, 0].tolist() == [15, 5]


def test_rows_go_by_time_or_else_each_user_is_spread_over_the_log():
    log = Log.of_matrix(np.arange(4.0)[:, None], np.ones((4, 1)))
    assert replace(log, times=np.array([3.0, 1, 2, 0])).in_time_order().X[:, 0].tolist() == [3, 1, 2, 0]
    assert set(replace(log, users=Labels.of("aabb")).in_time_order().X[:2, 0]) == {0, 2}


def test_a_level_is_found_in_any_case_unless_training_had_both_and_new_ones_are_counted():
    assert Names(["phone", "TV", "tv", 3]).numbers(["PHONE", "tv", "Tv", "3.0", "03"]) == [0, 2, -1, 3, -1]
    context = Columns(np.empty((2, 0)), labels={"device": Labels.of(["phone", "desk"])})
    encoder = (
        replace(Log.of_matrix(np.zeros((2, 0)), np.ones((2, 1))), context=context).prepared().encoding.context
    )
    later = Columns(np.empty((3, 0)), labels={"device": Labels.of(["Phone", "watch", None])})
    assert encoder.encode(later).tolist() == [[0, 1], [0, 0], [0, 0]]
    with pytest.warns(Note, match="1 of 3 rows.*'watch'"):
        encoder.note_unseen_levels(later)
