"""Per-request candidates: the time of one request, and a catalogue of a million items."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from oracles.arrays import Floats, Ints
from ssplib import SetSelect

from .measure import Table, in_new_process, peak_gigabytes, side_by_side, timed

SIZE, N_CANDIDATES = 3, 200
DEVICES = np.array(["phone", "desk"])


def click_rates(features: Floats, on_phone: Ints) -> Floats:
    """A few features count, one through the device and two through their product."""
    odds = 0.6 * features[:, 0] + (on_phone - 0.5) * features[:, 1] + 0.4 * features[:, 2] * features[:, 3]
    return 1 / (1 + np.exp(2 - odds))


def one_request(data: object = None) -> Iterator[Table]:
    """From a list of records to JSON text, with a model that learned from 20,000 impressions."""
    random, n_pairs, names = np.random.default_rng(0), 20_000 * SIZE, [f"f{column}" for column in range(20)]
    features, on_phone = (
        random.normal(size=(n_pairs, 20)).round(3),
        random.integers(2, size=20_000).repeat(SIZE),
    )
    log = pl.DataFrame(features, names, orient="row").with_columns(
        impression=np.arange(n_pairs) // SIZE,
        action=_distinct_items(random, 20_000, 5000).ravel(),
        device=DEVICES[1 - on_phone],
        propensity=SIZE / N_CANDIDATES,
        reward=1.0 * (random.random(n_pairs) < click_rates(features, on_phone)),
    )
    offers = random.normal(size=(N_CANDIDATES, 20)).round(3)
    records = [
        {"impression": 1, "device": "phone", "action": 30 * number, **dict(zip(names, row, strict=True))}
        for number, row in enumerate(offers.tolist())
    ]
    selector, theirs = SetSelect(SIZE).fit(log), _wabbit(log, names)
    jobs = {
        "ssplib": lambda: json.dumps(selector.decide(records).to_json()),
        "ssplib, exploring": lambda: json.dumps(selector.decide(records, explore=0.05).to_json()),
        "Vowpal Wabbit ccb": lambda: theirs(records),
    }
    seconds = side_by_side(list(jobs.values()), 200)
    rows = [{"method": name, "ms": 1e3 * took} for name, took in zip(jobs, seconds, strict=True)]
    yield Table(f"One request of {N_CANDIDATES} candidates with 20 features, records to JSON", rows)


def million_items(data: object = None) -> Iterator[Table]:
    yield Table("A large catalogue", [in_new_process(catalogue, 1_000_000)])


def catalogue(n_items: int) -> dict[str, Any]:
    """As many impressions as items, each showing 3 at random. Requests then offer 50."""
    random = np.random.default_rng(0)
    features, brands = random.normal(size=(n_items, 10)).round(3), random.integers(50, size=n_items)
    items = pl.DataFrame(features, [f"f{column}" for column in range(10)], orient="row")
    items = items.with_columns(action=np.arange(n_items), brand=np.char.add("b", brands.astype(str)))
    shown, on_phone = _distinct_items(random, n_items, n_items).ravel(), random.integers(2, size=n_items)
    clicks = random.random(len(shown)) < click_rates(features[shown], on_phone.repeat(SIZE))
    log = pl.DataFrame({"impression": np.arange(len(shown)) // SIZE, "action": shown, "reward": 1.0 * clicks})
    log = log.with_columns(device=DEVICES[1 - on_phone.repeat(SIZE)], propensity=SIZE / n_items)
    selector, fitting = timed(SetSelect(SIZE).fit, log, action_features=items)

    offered, on_phone = _distinct_items(random, 2000, n_items, 50), random.integers(2, size=2000)
    requests = {"impression": np.arange(2000).repeat(50), "action": offered.ravel()}
    decisions, deciding = timed(
        selector.decide, pl.DataFrame(requests | {"device": DEVICES[1 - on_phone.repeat(50)]})
    )
    rates = click_rates(features[offered.ravel()], on_phone.repeat(50)).reshape(offered.shape)
    return {
        "items and impressions": n_items,
        "fit, s": fitting,
        "peak, GB": peak_gigabytes(),
        "2,000 requests of 50, s": deciding,
        "clicks a set": SIZE * click_rates(features[np.ravel(decisions.sets)], on_phone.repeat(SIZE)).mean(),
        "at random": SIZE * rates.mean(),
        "best": SIZE * np.sort(rates)[:, -SIZE:].mean(),
    }


def _distinct_items(random: np.random.Generator, n_rows: int, n_items: int, size: int = SIZE) -> Ints:
    steps = random.integers(1, n_items // size, size=(n_rows, size))
    return (random.integers(n_items, size=(n_rows, 1)) + steps.cumsum(axis=1)) % n_items


def _wabbit(log: pl.DataFrame, names: list[str]) -> Any:
    from vowpalwabbit import Workspace

    learner = Workspace("--ccb_explore_adf -q UA --quiet")
    line = "ccb action |Action id{action} " + " ".join(f"{name}:{{{name}}}" for name in names)

    def event(records: list[dict[str, Any]]) -> list[str]:
        return [f"ccb shared |User {records[0]['device']}", *map(line.format_map, records)]

    def decide(records: list[dict[str, Any]]) -> str:
        slots = learner.predict(event(records) + ["ccb slot |"] * SIZE)
        return json.dumps({"sets": [[records[slot[0][0]]["action"] for slot in slots]]})

    for part in log.head(3000 * SIZE).iter_slices(SIZE):
        labels = [
            f"ccb slot {slot}:{-reward}:{1 / N_CANDIDATES} |" for slot, reward in enumerate(part["reward"])
        ]
        learner.learn(event(part.to_dicts()) + labels)
    return decide
