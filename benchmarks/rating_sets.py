"""Logs with a row a rating: two public sets, and generated ones in which users choose what to rate."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oracles.arrays import Floats, Ints, Mask


class Ratings(NamedTuple):
    users: Ints
    items: Ints
    values: Floats

    @classmethod
    def of(cls, table: Floats, seen: Mask) -> Ratings:
        """In order of user, as rating files come."""
        return cls(*np.nonzero(seen), table[seen].astype(float))

    def take(self, rows: Ints | Mask) -> Ratings:
        return Ratings(*(part[rows] for part in self))


@dataclass(frozen=True)
class RatingSet:
    """A method learns from `train`, and picks among each user's items in `test`."""

    shape: tuple[int, int]
    train: Ratings
    test: Ratings
    user_features: Floats | None = None
    item_features: Floats | None = None
    times: Floats | None = None


def jester(data: Path) -> RatingSet:
    """Each user rated 40% of the jokes, at random, and is offered the rest."""
    table = np.load(data / "sets/jester/ratings.npz")["ratings"]
    seen = np.random.default_rng(0).random(table.shape) < 0.4
    return RatingSet(table.shape, Ratings.of(table, seen), Ratings.of(table, ~seen))


def coat(data: Path) -> RatingSet:
    """Users chose what to rate, and were then given coats at random."""
    sets = np.load(data / "sets/coat/ratings.npz")
    train, test = (Ratings.of(sets[part], sets[part] > 0) for part in ("chosen", "random"))
    return RatingSet(sets["chosen"].shape, train, test, sets["users"] * 1.0, sets["items"] * 1.0)


def songs(n_users: int = 15_000, n_items: int = 1000, seed: int = 0) -> RatingSet:
    """About 20 ratings a user, mostly of songs that they like. Ten random songs are offered."""
    rng = np.random.default_rng(seed)
    taste, fame = _tastes(rng, n_users, n_items), rng.normal(size=n_items)
    liking = taste + 0.6 * rng.standard_normal(taste.shape, np.float32)
    levels = rng.normal(1.2, 0.7, (n_users, 1)) + 0.25 * fame + rng.normal(0, 0.25, n_items)
    stars = np.clip(np.round(levels + 0.9 * liking + rng.normal(0, 0.6, taste.shape)), 1, 5)
    counts = 10 + rng.lognormal(1.8, 1, n_users).astype(int)
    chosen = _ranks(1.3 * fame + 1.2 * liking + rng.gumbel(size=taste.shape)) < counts[:, None]
    offered = _ranks(rng.random(taste.shape) - chosen) < 10
    return RatingSet(taste.shape, Ratings.of(stars, chosen), Ratings.of(stars, offered & ~chosen))


def radio(n_users: int = 15_000, n_items: int = 1000, seed: int = 0) -> RatingSet:
    """As `songs`, but a song that a user does not know gets a low rating, and is seldom rated."""
    rng = np.random.default_rng(seed)
    taste, fame = _tastes(rng, n_users, n_items), rng.normal(size=n_items)
    known = 0.8 * fame + 1.3 * taste + rng.logistic(size=taste.shape) > 2
    levels = rng.normal(1.2, 0.6, (n_users, 1)) + rng.normal(0, 0.25, n_items)
    stars = np.clip(np.round(levels + known * (1.7 + 0.5 * taste) + rng.normal(0, 0.9, taste.shape)), 1, 5)
    counts = 10 + rng.lognormal(1.8, 1, n_users).astype(int)
    chosen = _ranks(fame + 0.5 * taste + 1.5 * known + rng.gumbel(size=taste.shape)) < counts[:, None]
    offered = _ranks(rng.random(taste.shape) - chosen) < 10
    return RatingSet(taste.shape, Ratings.of(stars, chosen), Ratings.of(stars, offered & ~chosen))


def films(n_users: int = 2000, n_items: int = 6000, seed: int = 0) -> RatingSet:
    """Long tails of users and of films, with times. What each user rated in the last fifth is offered."""
    rng = np.random.default_rng(seed)
    taste, fame = _tastes(rng, n_users, n_items), -np.log(5 + rng.permutation(n_items))
    levels = rng.normal(3.9, 0.4, (n_users, 1)) + 0.12 * fame + rng.normal(0, 0.4, n_items)
    spreads = rng.lognormal(0, 0.25, (n_users, 1))
    stars = np.clip(np.round(levels + spreads * (0.45 * taste + rng.normal(0, 0.7, taste.shape))), 1, 5)
    interest = 1.2 * fame + 0.6 * taste + 0.7 * _tastes(rng, n_users, n_items)
    counts = 5 + rng.lognormal(3.4, 1.1, n_users).astype(int)
    rated = Ratings.of(stars, _ranks(interest + rng.gumbel(size=taste.shape)) < counts[:, None])
    joined = rng.random(n_users)[rated.users]
    times = 1e9 + 3e7 * (joined + (1 - joined) * rng.random(len(joined)) ** 2)
    early = times < np.quantile(times, 0.8)
    return RatingSet(taste.shape, rated.take(early), rated.take(~early), times=times[early].round())


def clicks(n_users: int = 3000, n_items: int = 400, seed: int = 0) -> RatingSet:
    """A shop shows each user about 60 items, favouring its best sellers. The test has true click rates."""
    rng = np.random.default_rng(seed)
    quality = rng.normal(0, 0.5, n_items)
    scores = rng.normal(-2.8, 0.6, (n_users, 1)) + quality + 1.2 * _tastes(rng, n_users, n_items)
    rates = 1 / (1 + np.exp(-scores))
    counts = rng.lognormal(3.8, 0.8, (n_users, 1))
    shown = _ranks(quality + rng.gumbel(size=rates.shape)) < counts
    offered = ~shown & (_ranks(rng.random(rates.shape) - shown) < 30)
    return RatingSet(
        rates.shape, Ratings.of(rng.random(rates.shape) < rates, shown), Ratings.of(rates, offered)
    )


def _tastes(rng: np.random.Generator, n_users: int, n_items: int) -> Floats:
    """Users x items, of variance 1: broad genres of falling strength, and small series of items."""
    strengths = np.arange(1, 21) ** -0.6
    strengths *= np.sqrt(0.7 / (strengths @ strengths))
    series = rng.integers(n_items // 5, size=n_items)
    genres = 0.8 * rng.normal(size=(n_items // 5, 20))[series] + 0.6 * rng.normal(size=(n_items, 20))
    broad = (rng.normal(size=(n_users, 20)) * strengths).astype(np.float32) @ genres.T.astype(np.float32)
    return broad + 0.3**0.5 * rng.standard_normal((n_users, n_items // 5), np.float32)[:, series]


def _ranks(scores: Floats) -> Ints:
    """Each cell's place in its row, from the greatest."""
    ranks = np.empty(scores.shape, np.int32)
    np.put_along_axis(ranks, np.argsort(-scores), np.arange(scores.shape[1]), axis=1)
    return ranks
