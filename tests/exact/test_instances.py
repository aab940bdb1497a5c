import copy
import json
import re
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracles
import ssplib
from ssplib import InputError, PathGrid, RouteInstance, SetInstance, read_instance
from ssplib.errors import LimitError, NegativeCycleError, NoRouteError
from ssplib.exact.instance import Context, Scenario
from ssplib.exact.instance_files import instance_from_json, is_instance

FORK = nx.DiGraph([("s", "a"), ("s", "t"), ("a", "t")])
DIRECT, DETOUR = ["s", "t"], ["s", "a", "t"]


def routes():
    dry = Context([0], [Scenario([0, 0.4, 0], weight=1), Scenario([1, 0.4, 0], weight=2)], "1/2")
    wet = Context([1], [Scenario({"s->a": 0.1, ("a", "t"): 0.2, "s->t": 1})], "1/4")
    works = Context([2], [Scenario([1, 0, 1])], "1/4", forbidden=[("s", "t")])
    return RouteInstance(FORK, "s", "t", [dry, wet, works])


def sets():
    scenarios = [Scenario([3, 0, 0.5], 0.25), Scenario([0, "1/3", 0.5], 0.75)]
    contexts = [Context([0], scenarios), Context([0], scenarios, forbidden={0, 2})]
    return SetInstance(2, 3, contexts)


def test_the_optimal_routes_follow_the_means_and_avoid_closed_edges():
    solution = routes().solve()
    assert solution.policy == [DIRECT, DETOUR, DETOUR]
    assert (solution.cost, solution.exact_cost) == (0.775, Fraction(31, 40))
    assert solution.to_json()["contexts"][1]["cost"] == 0.3


def test_regret_of_lists_and_functions():
    instance = routes()
    assert instance.regret([[("s", "t")], DETOUR, DETOUR]) == 0
    assert instance.regret(lambda context: DETOUR) == (Fraction(2, 3) - Fraction(2, 5)) / 2
    assert sets().solve().policy == [[0, 2], [1]]
    assert sets().regret(np.array([[1, 0], [1, -1]])) == Fraction(1, 8)


def test_exact_lp_has_no_regret_on_the_training_rows():
    instance = routes()
    router = ssplib.PathGrid(FORK, "s", "t", oracle=oracles.ExactLP(), forecaster=None)
    assert instance.regret(router.fit(*instance.training_rows())) == 0
    X, rewards, allowed = sets().training_rows()
    selector = ssplib.SetSelect(2, oracle=oracles.ExactLP(), forecaster=None)
    assert sets().regret(selector.fit(X, rewards, allowed=allowed)) == 0


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_exact_lp_has_no_regret_on_random_instances(seed):
    random, graph = np.random.default_rng(seed), nx.complete_graph(4, nx.DiGraph)
    graph.remove_edge(3, 0)
    contexts = [
        Context(
            [feature],
            [Scenario(random.integers(0, 9, 11) / 10, weight) for weight in random.integers(1, 4, 2)],
            forbidden=[list(graph.edges)[random.integers(11)]],
        )
        for feature in range(3)
    ]
    instance = RouteInstance(graph, 0, 3, contexts)
    router = ssplib.PathGrid(graph, 0, 3, oracle=oracles.ExactLP(), forecaster=None)
    assert instance.regret(router.fit(*instance.training_rows())) == 0


def test_training_rows_repeat_scenarios_by_weight():
    X, costs = routes().training_rows()
    assert X.ravel().tolist() == [0, 0, 0, 1, 2]
    assert costs[:, :2].tolist() == [[0, 0.4], [1, 0.4], [1, 0.4], [0.1, 1], [1, np.inf]]
    awkward = SetInstance(1, 1, [Context([0], [Scenario([0], 1e-12), Scenario([1])])])
    with pytest.raises(LimitError, match="simpler scenario weights"):
        awkward.training_rows()


@pytest.mark.parametrize(
    ("instance", "policy", "message"),
    [
        (routes, [DIRECT] * 3, "context 2.*closed"),
        (routes, [["s", "a"]] * 3, "does not lead"),
        (routes, [["t"]] * 3, "does not lead"),
        (routes, [["a", "t"]] * 3, "does not start"),
        (routes, [["s", "x", "t"]] * 3, "no edge"),
        (routes, [None] * 3, "a route must be a list"),
        (routes, [DETOUR], "1 decisions for 3"),
        (sets, [[0, 0], [1]], "2 different"),
        (sets, [[0], [1]], "2 different"),
        (sets, [[0, 1], [0]], "context 1.*0 is forbidden"),
        (sets, [[0, 3], [1]], "from 0 to 2"),
    ],
)
def test_infeasible_decisions_are_errors(instance, policy, message):
    with pytest.raises(InputError, match=message):
        instance().regret(policy)


def test_an_instance_holds_what_cannot_be_solved():
    graph = nx.DiGraph([(0, 1), (1, 0), (1, 2)])
    contexts = [Context([0], [Scenario([1, 1, 1])]), Context([1], [Scenario([-1, -1, 0])])]
    instance = RouteInstance(graph, 0, 2, contexts)
    assert instance.values([[0, 1, 0, 1, 2]] * 2) == [4, -3]
    with pytest.raises(NegativeCycleError, match="context 1: the cycle 0 -> 1 -> 0"):
        instance.solve()
    with pytest.raises(NoRouteError):
        RouteInstance(graph, 0, 2, [Context([0], [Scenario([1, 1, 1])], forbidden=["1->2"])]).solve()


def test_parallel_edges_need_their_keys():
    instance = RouteInstance(nx.MultiGraph([(1, 0), (1, 0)]), 0, 1, [Context([0], [Scenario([5, 3])])])
    assert instance.regret([[(0, 1, 0)]]) == 2
    assert instance.regret([solution.edges for solution in instance.solve().contexts]) == 0
    with pytest.raises(InputError, match="keys"):
        instance.regret([[0, 1]])


@pytest.mark.parametrize(
    ("contexts", "message"),
    [
        ([], "at least one Context"),
        ([Context([0], [Scenario([1])])], "context 0: scenario 0: there are 1 values"),
        ([Context([0], [Scenario([1, 2], -1)])], "negative"),
        ([Context([0], [Scenario([1, 2])], 0.9)], "add up to 0.9"),
        ([Context([0], [Scenario([1, 2])]), Context([0], [Scenario([2, 1])])], "same features"),
        ([Context([0], [Scenario([1, 2])]), Context([0, 1], [Scenario([2, 1])])], "2 features"),
    ],
)
def test_bad_contexts_are_named(contexts, message):
    with pytest.raises(InputError, match=message):
        SetInstance(1, 2, contexts)


def odd_labels():
    graph = nx.MultiGraph([((1, 2), "007"), (0, "0"), ("0", (1, 2)), (0, "0"), (0, "007")])
    graph.nodes["007"]["through"] = False
    return RouteInstance(
        graph, 0, (1, 2), [Context([0.1], [Scenario([0, "1/3", 0, 2, 1])], 1, [(0, "0", 1)])]
    )


@pytest.mark.parametrize("make", [routes, sets, odd_labels])
def test_files_round_trip(make, tmp_path):
    make().save(tmp_path / "instance.json")
    assert is_instance(json.loads((tmp_path / "instance.json").read_text()))
    read = read_instance(tmp_path / "instance.json")
    assert (read.contexts, read.solve()) == (make().contexts, make().solve())


def test_costs_follow_the_files_edge_order_and_keep_every_digit(tmp_path):
    (tmp_path / "instance.json").write_text(
        '{"source": "s", "target": "t", "edges": [["s", "a"], ["a", "t"], ["s", "t"]], "contexts": '
        '[{"features": [0], "scenarios": [{"costs": [0.1, 0.2, 0.30000000000000000000001]}]}]}',
        encoding="utf-8-sig",
    )
    assert read_instance(tmp_path / "instance.json").regret([DIRECT]) == Fraction(1, 10**23)


def test_the_documented_files_solve_as_documented():
    page = (Path(__file__).parents[2] / "docs" / "exact.md").read_text()
    route, chosen = (
        instance_from_json(json.loads(text)) for text in re.findall(r"```json(.*?)```", page, re.S)
    )
    assert (route.solve().cost, chosen.solve().reward) == (12.75, 0.65)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


DOCUMENTS = [make().to_json() for make in (routes, sets, odd_labels)]
ATOMS = st.sampled_from([None, True, 0, -1, 2.5, 10**500, float("nan"), "s", "t", "s->t", "1/0", ""])
JUNK = st.recursive(ATOMS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=4)


@settings(max_examples=300)
@given(st.sampled_from(DOCUMENTS), st.integers(0, 10**6), JUNK)
def test_any_damage_gives_an_instance_or_an_input_error(document, place, junk):
    document = copy.deepcopy(document)
    spots = list(places(document))
    container, key = spots[place % len(spots)]
    container[key] = junk
    with suppress(InputError):
        solution = instance_from_json(document).solve()
        assert json.dumps(solution.to_json(), allow_nan=False)


def test_a_model_may_list_the_edges_in_another_order():
    context = Context([0], [Scenario({"s->a": 1, "s->t": 5, "a->t": 1})], forbidden=["s->a"])
    instance = RouteInstance(nx.DiGraph([("s", "a"), ("s", "t"), ("a", "t")]), "s", "t", [context])
    router = PathGrid(nx.DiGraph([("s", "t"), ("s", "a"), ("a", "t")]), "s", "t").fit([[0]], [[5, 1, 1]])
    assert instance.regret(router) == 0


def test_a_model_from_a_file_may_have_text_for_nodes():
    context = Context([0], [Scenario({"0->1": 1, "0->2": 5, "1->2": 1})], forbidden=["0->1"])
    instance = RouteInstance(nx.Graph([(0, 1), (0, 2), (1, 2)]), 0, 2, [context])
    router = PathGrid(nx.Graph(["21", "20", "10"]), "0", "2").fit([[0]], [[1, 5, 1]])
    assert instance.decisions(router) == [[(0, 2)]]
    with pytest.raises(InputError, match="the model's edges are"):
        instance.regret(PathGrid(nx.Graph(["02", "03"]), "0", "2").fit([[0]], [[1, 1]]))
