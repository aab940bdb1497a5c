import runpy
from itertools import pairwise
from pathlib import Path

import pytest


def test_the_rounds_visit_every_stop_and_cost_what_the_matrix_says():
    pytest.importorskip("pyvrp")
    made = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "delivery_rounds.py"))
    stops, rounds = made["stops"], made["rounds"]
    assert sorted(stop for visits in rounds for stop in visits[1:-1]) == sorted(stops[1:])
    legs = [made["seconds"][stops.index(u), stops.index(v)] for visits in rounds for u, v in pairwise(visits)]
    assert made["plan"].is_feasible() and made["plan"].distance() == sum(map(round, legs))
