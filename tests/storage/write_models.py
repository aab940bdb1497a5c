"""Keep models of today's format, with what they answer: `python tests/storage/write_models.py FOLDER`.

A file that is already there is left alone, because it stands for the files that users have saved.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

import oracles
from ssplib import PathGrid, SetSelect
from ssplib.experiments.generators import tidal_trips
from ssplib.forecast import ItemMeans, Stack, default_members, members

ORACLES = ["Guided", "ExactLP", "Regression", "FilterTree", "FilterOffsetTree", "AllPairs"]
GRAPH = nx.DiGraph([("s", 0), ("s", "007"), (0, "007"), (0, "t"), ("007", 0), ("007", "t")])


def each_oracle(random):
    level, day = random.integers(-2, 3, 300), random.integers(1, 4, 300)
    sky, days = np.where(level > 0, "rain", "sun"), [f"2020-01-0{n}" for n in day]
    X = pl.DataFrame({"level": level, "sky": sky, "day": days})
    values = 4 + 3 * np.sin(np.outer(level, [1, -1, 2, 3, -2, 1])) + random.random((300, 6))
    for name in ORACLES:
        options = {"oracle": getattr(oracles, name)(), "forecaster": "auto" if name == "Guided" else None}
        yield f"route-{name}", PathGrid(GRAPH, "s", "t", **options), X, (values,)
        yield f"set-{name}", SetSelect(2, **options), X, (values,)
    steady = np.column_stack([values[:, :5], np.ones(300)])
    yield "route-regressor", PathGrid(GRAPH, "s", "t", forecaster=DummyRegressor()), X, (steady,)


def each_forecast(random):
    """Data on which the default forecaster keeps each kind of member."""
    x, noise = random.standard_normal((400, 3)).round(3), random.uniform(0.95, 1.05, (400, 6))
    slopes = random.standard_normal((3, 6))
    X = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "last@s->0": x[:, 2]})
    shapes = {
        "power": (5 + x[:, :2] @ slopes[:2] / 2) ** 4,
        "products": 30 + 2 * x[:, :1] * x[:, 1:2] * slopes[0] + 3 * x[:, 2:] * np.eye(6)[0],
        "waves": 3 + np.sin(x[:, :2] @ slopes[:2] * 1.5),
        "rules": 1 + 3 * ((x[:, :1] > slopes[0] / 2) & (x[:, 1:2] < slopes[1] / 2 + 0.5)),
    }
    for name, means in shapes.items():
        yield f"route-{name}", PathGrid(GRAPH, "s", "t"), X, (means * noise,)

    words = (random.random((3000, 110)) < 0.1).astype(int)
    shown, heat = random.random((3000, 4)).argsort(axis=1)[:, :2], random.standard_normal(3000).round(2)
    chances = np.where(heat > 0.4, 0.6, 0.1)[:, None] + 0.3 * words[:, :4]
    clicks = random.random(shown.shape) < np.take_along_axis(chances, shown, axis=1)
    X = pl.from_numpy(words).with_columns(heat=heat)
    yield "set-words", SetSelect(2), X, (clicks, shown, np.full(shown.shape, 0.5))


def each_member(random):
    """Logs that need the pooled members, the corrections, or a curve of attention."""
    x = random.standard_normal((600, 2)).round(2)
    costs = np.exp(x @ random.standard_normal((2, 6))) * random.uniform(0.9, 1.1, (600, 6))
    X = pl.from_numpy(x)
    yield "route-corrected", PathGrid(GRAPH, "s", "t", forecaster=DummyRegressor()), X, (costs,)
    yield "route-linear", PathGrid(GRAPH, "s", "t", forecaster=Ridge()), X, (costs,)
    X = pl.from_numpy(costs.round(1), [f"last@{u}->{v}" for u, v in GRAPH.edges])
    trees = Stack([members.BoostedTrees()])
    yield "route-trees", PathGrid(GRAPH, "s", "t", forecaster=trees), X, (1 + 5.0 * (costs > 1),)
    every = Stack([ItemMeans(), members.EachItem(Ridge()), *default_members()])
    yield "route-stack", PathGrid(GRAPH, "s", "t", forecaster=every), X[:100], (costs[:100],)
    yield (
        "set-obvious",
        SetSelect(1, oracle=oracles.FilterTree(), forecaster=None),
        X,
        (costs + 100 * np.arange(6),),
    )
    stores = random.integers(120, size=1200)
    rewards = random.standard_normal((120, 3))[stores] + random.normal(0, 0.1, (1200, 3))
    effects = Stack([members.CategoryEffects()])
    yield (
        "set-stores",
        SetSelect(1, forecaster=effects),
        pl.DataFrame({"store": [f"s{n}" for n in stores]}),
        (rewards,),
    )


def each_table(random):
    """Each gives a model, its log and the arguments beside it, and some requests."""
    streets = nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4).to_directed())
    nx.set_edge_attributes(streets, {edge: random.uniform(50, 200) for edge in streets.edges}, "length")
    asked = {"time": ["2024-03-04 08:00", "2024-03-04 23:00"], "source": 0, "target": [15, 6]}
    yield "route-trips", PathGrid(), tidal_trips(streets, 1500, totals=0.5).log, {}, asked

    log = tidal_trips(streets, 600).log
    yield "route-overhead", PathGrid(), replace(log, totals=log.totals + 1000), {}, asked

    shown, phone = random.random((1500, 200)).argsort()[:, :2].ravel(), (random.random(1500) < 0.5).repeat(2)
    price, weights = random.uniform(5, 20, 3000).round(1), random.random(200).round(2)
    appeal = (np.abs(price - np.where(phone, 8, 16)) < 3) + (weights[shown] > 0.5)
    log = {
        "impression": np.arange(3000) // 2,
        "phone": phone,
        "action": shown,
        "price": price,
        "position": [1, 2] * 1500,
    }
    log |= {
        "propensity": 0.01,
        "reward": (appeal * np.tile([1, 0.5], 1500) + random.normal(0, 0.1, 3000)).round(2),
    }
    features = {
        "action_features": pl.DataFrame({"action": range(200), "weight": weights, "brand": list("abcd") * 50})
    }
    yield (
        "set-shop",
        SetSelect(2),
        log,
        features,
        {"phone": True, "action": [3, 4, 5, 999], "price": [8, 12, 16, 9]},
    )

    tastes = random.standard_normal((150, 2)) @ random.standard_normal((2, 30))
    users, items = np.nonzero(tastes + random.standard_normal(tastes.shape) > 0.3)
    log = {"user_id": users, "action": items, "reward": (3 + tastes[users, items]).round(1)}
    yield "set-ratings", SetSelect(3), log, {}, {"user_id": [0, 1, 999]}
    yield (
        "set-history",
        SetSelect(3, forecaster=Stack([members.History()])),
        log,
        {},
        {"user_id": [0, 1, 999]},
    )

    keen, tempted = random.random((2, 6000)) < [[0.5], [0.9]]
    log = {
        "action": 1 * (keen == tempted),
        "propensity": np.where(tempted, 0.9, 0.1),
        "x": random.random(6000).round(1),
    }
    log["reward"] = keen - 0.2 * log["action"]
    yield "set-hidden-context", SetSelect(1), log, {}, {"x": [0.2]}

    x = random.standard_normal(2000).round(3)
    log = {
        "x": x,
        "action": np.digitize(x, [-0.5, 0.5]),
        "reward": (x + random.standard_normal(2000)).round(1),
    }
    yield "set-never-explored", SetSelect(1), log, {}, {"x": [-1, 0, 1]}

    action = np.digitize(x + random.standard_normal(2000) / 2, [-0.5, 0.5])
    is_bought = random.random(2000) < 0.5 * np.exp(-((x - action + 1) ** 2))
    log = {"x": x, "action": action, "reward": is_bought * (action + random.integers(5, 9, 2000))}
    yield "set-revenue", SetSelect(2, forecaster=Stack([members.Discriminant()])), log, {}, {"x": [-1, 0, 1]}


def keep(model, requests, path):
    model.save(path)
    decisions = model.decide(requests)
    answer = decisions.to_json(scores=True) if isinstance(model, SetSelect) else decisions.to_json()
    path.with_suffix(".json").write_text(json.dumps({"requests": requests, "answer": answer}) + "\n")


def main(folder):
    random = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    for name, model, X, outcomes in (*each_oracle(random), *each_forecast(random), *each_member(random)):
        if not (path := folder / f"{name}.ssp").exists():
            keep(model.fit(X, *outcomes), X[:8].to_dict(as_series=False), path)
    for name, model, log, more, requests in each_table(random):
        if not (path := folder / f"{name}.ssp").exists():
            keep(model.fit(log, **more), requests, path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
