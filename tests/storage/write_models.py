"""Write the kept format-1 models and what they predict: `python tests/storage/write_format1.py`.

A file that is already there is left alone, because it stands for the files that users have saved.
"""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
from sklearn.dummy import DummyRegressor

import oracles
from ssplib import PathGrid, SetSelect

FOLDER = Path(__file__).with_name("format1")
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


def main():
    random = np.random.default_rng(0)
    FOLDER.mkdir(exist_ok=True)
    for name, model, X, outcomes in (*each_oracle(random), *each_forecast(random)):
        if not (path := FOLDER / f"{name}.ssp").exists():
            model.fit(X, *outcomes).save(path)
            record = {"X": X[:12].to_dict(as_series=False), "predictions": list(model.predict(X[:12]))}
            if model.forecast_ is not None:
                record["forecast"] = model.forecast_.predict(model.encoder_.encode(X[:12])).round(5)
            path.with_suffix(".json").write_text(json.dumps(record, default=np.ndarray.tolist) + "\n")


if __name__ == "__main__":
    main()
