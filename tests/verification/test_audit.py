import json
import runpy
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from oracles import ExactLP
from ssplib import InputError, PathGrid, RouteInstance, SetInstance, SetSelect
from ssplib.exact.instance import Context, Scenario
from ssplib.experiments.searn import Searn
from ssplib.sets.set_select import Caps
from verification import audit, read_counterexample, strategies

DRY_WEATHER_ROUTES = [["s", "a", "t"]] * 2


def trained_on_dry_days(roads, graph=None):
    graph = graph or roads.graph
    dry = dict(zip(roads.graph.edges, map(float, roads.means[0]), strict=True))
    return PathGrid(graph, "s", "t", ExactLP(), None).fit(roads.X, [[dry[edge] for edge in graph.edges]] * 2)


def test_a_router_that_never_saw_rain(roads):
    result = audit(trained_on_dry_days(roads), roads)
    # When wet, a third of the time, the cell at a pays 5 for 2. The source still does best to go to a.
    assert (result.regret, result.best) == (1, Fraction(7, 3))
    assert result.q == {(2, "a"): 1, (3, "s"): 0}
    assert result.worst() == [((2, "a"), 1)]
    assert result.slack == {"path": 0, "theorem": 0} and result.holds


def test_edges_are_matched_by_name(roads):
    shuffled = nx.DiGraph(list(roads.graph.edges)[::-1])
    assert audit(trained_on_dry_days(roads, shuffled), roads) == audit(trained_on_dry_days(roads), roads)


def test_a_model_may_see_its_own_features(roads):
    router = PathGrid(roads.graph, "s", "t", ExactLP(), None).fit(*roads.training_rows())
    assert audit(router, roads).regret == 0
    assert audit(router, roads, X=roads.X[::-1]).regret == Fraction(2, 3) + 1


def test_plain_routes_and_baselines(roads):
    result = audit(DRY_WEATHER_ROUTES, roads)
    assert (result.regret, result.worst()) == (1, [((2, "a"), 1)])
    assert audit(lambda context: [("s", "t")], roads).worst() == [((3, "s"), Fraction(14, 3))]
    baseline = Searn(roads.graph, "s", "t", ExactLP(), None).fit(*roads.training_rows())
    assert audit(baseline, roads).regret == roads.regret(baseline)


@given(strategies.route_instances(max_nodes=6))
def test_any_route_has_the_instance_s_regret(instance):
    def fewest_edges(context):
        graph = instance.graph.copy()
        graph.remove_edges_from(context.forbidden)
        graph.remove_nodes_from(
            [node for node, through in instance.graph.nodes(data="through") if through is False]
        )
        return min(nx.all_simple_edge_paths(graph, instance.source, instance.target), key=len)

    result = audit(fewest_edges, instance)
    assert result.regret == instance.regret(fewest_edges) <= result.bounds["path"] <= result.bounds["theorem"]


def test_sets(shelf):
    result = audit([[1, 0], [1, 2]], shelf)
    assert (result.regret, result.q) == (1, {1: Fraction(3, 2), 2: Fraction(1, 2)})
    assert result.slack == {"theorem": 1}
    assert audit([{1, 0}, {2, 3}], shelf).q == {1: 0, 2: 0}
    X, rewards, allowed = shelf.training_rows()
    assert (
        audit(SetSelect(3, oracle=ExactLP(), forecaster=None).fit(X, rewards, allowed=allowed), shelf).regret
        == 0
    )


def test_attention_and_caps():
    contexts, brands = [Context([0], [Scenario([4, 3, 2, 0])])], Caps(["a", "a", "b", None], 1)
    instance = SetInstance(2, 4, contexts, attention=[1, "1/2"], caps=brands)
    result = audit([[1, 3]], instance)
    assert (result.best, result.regret, result.q, result.bounds) == (5, 2, {1: 1, 2: 2}, {"theorem": 2})
    assert result.holds and "loses 2, 40% of" in result.verdict
    X, rewards, _ = instance.training_rows()
    selector = SetSelect(2, oracle=ExactLP(), forecaster=None).fit(X, rewards)
    assert audit(selector, instance).verdict.startswith("The policy is optimal")
    with pytest.raises(InputError, match="attention rises"):
        audit([[0, 1]], SetInstance(2, 4, contexts, attention=[1, 2]))


@pytest.mark.parametrize(("claim", "numbers"), [("rising-attention", (1, 0)), ("crossing-caps", (2, 1))])
def test_the_limits_of_the_slot_bound_replay(command, tmp_path, claim, numbers):
    assert command("--claim", claim, "--counterexamples", tmp_path)[0] == 0
    replay = read_counterexample(tmp_path / f"{claim}.json").replay()
    assert (replay.regret, replay.bound) == numbers


def test_bad_input_is_refused(roads, shelf):
    router, loop = trained_on_dry_days(roads), nx.DiGraph([(0, 1), (1, 0), (1, 2)])
    for policy, instance, message in [
        (router, shelf, "PathGrid cannot be audited on a SetInstance"),
        (router, "roads.json", "instance must be"),
        (router, RouteInstance(loop, 0, 2, [Context([0], [Scenario([1, 1, 1])])]), "the model's edges"),
        ([[0, 1, 0, 1, 2]], RouteInstance(loop, 0, 2, [Context([0], [Scenario([1, 1, 1])])]), "twice"),
        ([[0, 1, 2]], RouteInstance(loop, 0, 2, [Context([0], [Scenario([1, -2, 1])])]), "negative"),
        ([[0, 1], [0, 1]], shelf, "context 1: action 0 is forbidden"),
    ]:
        with pytest.raises(InputError, match=message):
            audit(policy, instance)


def test_the_picture_shows_each_number_and_names_as_text():
    graph = nx.DiGraph([("$\\x$", "a"), ("$\\x$", "t"), ("a", "t")])
    instance = RouteInstance(graph, "$\\x$", "t", [Context([0], [Scenario([1, 5, 1])])])
    figure = audit([["$\\x$", "t"]], instance).plot()
    figure.draw_without_rendering()
    assert [[bar.get_width() for bar in axes.patches] for axes in figure.axes] == [[3, 3, 3], [3]]
    assert figure.axes[1].get_yticklabels()[0].get_text() == "node $\\x$, stage 2"


def test_the_audit_command(command, roads, tmp_path):
    model, instance, routes, picture = (tmp_path / name for name in ("m.ssp", "i.json", "r.json", "a.png"))
    trained_on_dry_days(roads).save(model)
    roads.save(instance)
    routes.write_text(json.dumps(DRY_WEATHER_ROUTES))
    status, result, _ = command("audit", model, instance, "--json", "--plot", picture, "--max-regret", "1")
    assert (status, result["regret"], result["passed"]) == (0, 1, True)
    assert result["worst"] == [{"stage": 2, "node": "a", "q": 1, "exact_q": "1"}]
    assert picture.read_bytes().startswith(b"\x89PNG")
    status, text, message = command("audit", routes, instance, "--max-regret", "0.99")
    assert status == 1 and "a, stage 2" in text and "above 0.99" in message
    assert "loses 1, 42.9% of" in text and "however bad" in text and "however bad" in result["verdict"]
    for arguments in [
        ("audit", model, routes),
        ("audit", tmp_path / "absent.json", instance),
        ("audit", model, instance, "--max-regret", "some"),
        ("audit", model, instance, "--plot", instance),
        ("--json", "audit", model, instance),
        ("--level", "fast"),
    ]:
        status, text, message = command(*arguments)
        assert (status, text) == (2, "") and message.startswith("error: ")


def test_the_replay_command(command, tmp_path):
    assert (
        command("--claim", "published-sampler", "--method", "enumeration", "--counterexamples", tmp_path)[0]
        == 0
    )
    file = tmp_path / "published-sampler.json"
    status, result, _ = command("replay", file, "--json")
    assert (status, result["regret"], result["bound"]) == (0, "1", "5/8")
    case = json.loads(file.read_text())
    for change, expected in [
        ({"policy": [[1, 1, 2, 3], [0, 2, 2, 3]]}, 1),
        ({"policy": [[0, 0, 0, 9], [0, 0, 0, 0]]}, 2),
        ({"claim": "minimax"}, 2),
        ({"claim": "smaller-set-constant"}, 2),
    ]:
        file.write_text(json.dumps(case | change))
        assert command("replay", file)[0] == expected


def test_help_imports_nothing_heavy():
    code = "import sys, verification.cli; print(*{'numpy', 'sklearn', 'z3', 'hypothesis'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_the_example_passes_and_can_fail(monkeypatch):
    example = runpy.run_path(
        str(Path(__file__).parents[2] / "examples" / "audit_in_ci.py"), run_name="__main__"
    )
    fit = PathGrid.fit
    monkeypatch.setattr(PathGrid, "fit", lambda self, X, costs: fit(self, X, np.flip(costs, axis=0)))
    with pytest.raises(AssertionError):
        example["test_routes_stay_near_the_optimum"]()
