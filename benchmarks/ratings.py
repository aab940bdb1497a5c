"""Ratings by user id, and documents that no log showed, against the recommenders that people write."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

from oracles.arrays import Floats, Ints
from ssplib import SetSelect

from . import rating_sets
from .measure import Table, half_width, in_new_process, peak_gigabytes, timed
from .peers.recommenders import FAMILIES
from .rating_sets import Ratings, RatingSet

SIZE = 3


def against_peers(data: Path) -> Iterator[Table]:
    """Each user gets 3 of their test items. A peer's family has the setting that does best on those."""
    table = Table("Mean rating of 3 picks")
    sets = {
        "Jester": partial(rating_sets.jester, data),
        "Coat": partial(rating_sets.coat, data),
        "songs": partial(rating_sets.songs, 5000, 500),
        "radio": partial(rating_sets.radio, 5000, 500),
        "films": rating_sets.films,
        "clicks": rating_sets.clicks,
    }
    table.rows = [{"set": name, **contest(make())} for name, make in sets.items()]
    yield table


def large_log(data: Path | None) -> Iterator[Table]:
    """About 300,000 self-chosen ratings from 15,000 users. The memory is that of a process that only fits."""
    ratings = rating_sets.songs()
    row = contest(ratings) | {"peak GB": in_new_process(_peak_of_fit, ratings)}
    yield Table("Self-chosen ratings from 15,000 users", [row])


def contest(ratings: RatingSet) -> dict[str, Any]:
    test = ratings.test.take(np.bincount(ratings.test.users)[ratings.test.users] > SIZE)
    peers = {
        name: max((_earned(test, score(*test[:2])) for score in family(ratings)), key=np.mean)
        for name, family in FAMILIES.items()
    }
    model, seconds = timed(fit, ratings)
    ours = _earned(test, picked(model, candidates_of(ratings, test)))
    best, floor = max(peers.values(), key=np.mean), peers["item means"].mean()
    return {
        "ratings": len(ratings.train.users),
        **{name: earned.mean() for name, earned in peers.items()},
        "ssplib": ours.mean(),
        "lead over the best": f"{np.mean(ours - best):+.3f} ± {half_width(ours - best):.3f}",
        "gain over item means, ssplib / best": f"{ours.mean() - floor:.3f} / {best.mean() - floor:.3f}",
        "fit, s": seconds,
    }


def fit(ratings: RatingSet, forecaster: Any = "auto") -> SetSelect:
    users, items, values = ratings.train
    log = _rows(ratings, users, items, ratings.times, reward=values)
    features = None
    if ratings.item_features is not None:
        features = pl.DataFrame(_named("f", ratings.item_features)).with_row_index("action")
    return SetSelect(SIZE, forecaster=forecaster).fit(log, action_features=features)


def candidates_of(ratings: RatingSet, test: Ratings) -> pl.DataFrame:
    """A request for each user, made as the log ends."""
    times = None if ratings.times is None else np.full(len(test.users), ratings.times.max())
    return _rows(ratings, test.users, test.items, times, impression=test.users)


def picked(model: SetSelect, candidates: pl.DataFrame) -> Floats:
    """1 for each row of candidates that the model picks."""
    impressions, actions = (candidates[name].to_list() for name in ("impression", "action"))
    sets = dict(zip(dict.fromkeys(impressions), model.decide(candidates).sets, strict=True))
    return np.array([action in sets[each] for each, action in zip(impressions, actions, strict=True)], float)


def unseen_documents(data: Path) -> Iterator[Table]:
    """Simulated clicks on real documents. Every test document is new, and is known by its features alone."""
    documents = np.load(data / "sets/ranking/documents.npz")
    X, X_test = (documents[f"X_{part}"].astype(float) for part in ("train", "test"))
    rate, rate_test = (
        (2.0 ** documents[f"grade_{part}"] - 1) / 15 * 0.9 + 0.02 for part in ("train", "test")
    )
    queries = documents["query_train"]
    lists = [rows for query in np.unique(queries) if len(rows := np.flatnonzero(queries == query)) >= SIZE]
    test = Ratings(documents["query_test"], len(X) + np.arange(len(X_test)), rate_test)
    candidates = pl.DataFrame({"impression": test.users, "action": test.items, **_named("f", X_test)})
    peers: dict[str, list[Callable[[], Any]]] = {
        "pooled ridge": [partial(Ridge, penalty) for penalty in (10, 100, 1000)],
        "pooled LightGBM": [
            partial(lightgbm.LGBMRegressor, n_estimators=n, n_jobs=1, verbose=-1) for n in (30, 100)
        ],
    }
    ours, seconds, theirs = [], [], {name: [[] for _ in family] for name, family in peers.items()}
    for seed in range(3):
        rng = np.random.default_rng(seed)
        asked = [lists[n] for n in rng.integers(len(lists), size=6000)]
        shown = np.concatenate([rng.permutation(rows)[:SIZE] for rows in asked])
        clicks = 1.0 * (rng.random(len(shown)) < rate[shown])
        log = {"impression": np.arange(len(shown)) // SIZE, "action": shown, "reward": clicks}
        log |= {"propensity": np.repeat([SIZE / len(rows) for rows in asked], SIZE), **_named("f", X[shown])}
        model, time = timed(SetSelect(SIZE).fit, pl.DataFrame(log))
        ours.append(SIZE * _earned(test, picked(model, candidates)).mean())
        seconds.append(time)
        for name, family in peers.items():
            for make, results in zip(family, theirs[name], strict=True):
                results.append(SIZE * _earned(test, make().fit(X[shown], clicks).predict(X_test)).mean())
    row = {name: max(results, key=np.mean) for name, results in theirs.items()}
    yield Table(
        "Expected clicks on 3 unseen documents", [row | {"ssplib": ours, "fit, s": np.median(seconds)}]
    )


def _rows(ratings: RatingSet, users: Ints, items: Ints, times: Floats | None, **columns: Any) -> pl.DataFrame:
    if times is not None:
        columns["time"] = (1000 * times).astype(np.int64).astype("datetime64[ms]")
    profile = {} if ratings.user_features is None else _named("u", ratings.user_features[users])
    return pl.DataFrame({"user_id": users, "action": items, **profile, **columns})


def _named(prefix: str, table: Floats) -> dict[str, Floats]:
    return {f"{prefix}{number}": column for number, column in enumerate(table.T)}


def _earned(test: Ratings, scores: Floats) -> Floats:
    """Each user's mean value of the items with the best scores."""
    users, _, values = test.take(np.lexsort((-scores, test.users)))
    top = np.arange(len(users)) - np.searchsorted(users, users) < SIZE
    return np.bincount(np.unique(users[top], return_inverse=True)[1], values[top]) / SIZE


def _peak_of_fit(ratings: RatingSet) -> float:
    fit(ratings)
    return peak_gigabytes()
