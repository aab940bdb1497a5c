"""Generated logs of shown sets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
from scipy import sparse

from oracles.arrays import Floats, Ints, Mask

from ...data.encoding import Encoder
from ...data.pairs import row_chunks
from ...errors import InputError, listing
from ...files.arguments import numbers, positive_integer
from ...files.context import read_context
from ...limits import MAX_ACTIONS, MAX_DENSE_CELLS, check_limit
from ...sets.propensities import epsilon_greedy_propensities, softmax_propensities, uniform_propensities
from ...sets.set_select import top_actions
from ..problems import SetProblem, TrueRewards

Logger = Literal["uniform", "epsilon-greedy", "softmax"]
EPSILON = 0.3
N_TASTES = 4
MOST_FORBIDDEN = 20


def recommendations(
    n_rows: int = 6000,
    n_actions: int = 20,
    n_features: int = 10,
    *,
    size: int = 3,
    logger: Logger = "uniform",
    seed: int = 0,
) -> SetProblem:
    """Clicks on items that suit a visitor's tastes. In each row some are out of stock, and so forbidden.

    The loggers other than "uniform" act on a poor guess of the click rates.
    """
    check_limit("actions", n_actions, MAX_ACTIONS)
    check_limit("rows x features to generate", n_rows * n_features, MAX_DENSE_CELLS)
    rng = np.random.default_rng(seed)
    to_tastes = rng.standard_normal((n_features, N_TASTES)) / np.sqrt(n_features)
    loadings = np.vstack([rng.normal(0, 0.9, (N_TASTES, n_actions)), rng.normal(-2.5, 0.5, n_actions)])
    guess = 0.4 * (loadings + rng.standard_normal(loadings.shape))
    X = rng.standard_normal((n_rows, n_features))
    truth = TrueRewards(np.column_stack([np.tanh(X @ to_tastes), np.ones(n_rows)]), loadings)
    problem = _log(rng, X, truth, n_actions, size, logger, lambda rows: truth.factors[rows] @ guess)
    return replace(problem, rewards=(rng.random(problem.rewards.shape) < problem.rewards).astype(float))


def log_from_labels(
    X: Any, Y: Any, *, size: int = 3, logger: Logger = "uniform", seed: int = 0
) -> SetProblem:
    """Turn a multi-label table into a log: each label is an action, and a shown one earns its entry of `Y`.

    `Y` is rows x labels. The loggers other than "uniform" act on a linear fit to a twentieth of the rows.
    """
    from sklearn.linear_model import Ridge

    rng, labels = np.random.default_rng(seed), numbers("Y", Y, np.shape(X)[0])
    if labels.ndim != 2 or not np.isfinite(labels).all():
        raise InputError(f"Y must be rows x labels, all finite; its shape is {labels.shape}")
    context = read_context(X).context
    features, few = Encoder.learn(context).encode(context), slice(max(len(labels) // 20, 2))
    guess = Ridge(alpha=features.shape[1]).fit(features[few], labels[few]).predict(features)
    guess = guess.reshape(labels.shape) / (guess.std() or 1)
    return _log(rng, X, TrueRewards(labels), labels.shape[1], size, logger, guess.__getitem__)


def _log(
    rng: np.random.Generator,
    X: Any,
    truth: TrueRewards,
    n_actions: int,
    size: int,
    logger: Logger,
    scores: Callable[[slice], Floats],
) -> SetProblem:
    """The log with each shown action's true reward, made a block of rows at a time."""
    if logger not in get_args(Logger):
        raise InputError(f"logger must be one of {listing(get_args(Logger))}; got {logger!r}")
    if positive_integer("size", size) > n_actions:
        raise InputError(f"size is {size}, but there are only {n_actions} actions")
    n_rows, n_forbidden = np.shape(X)[0], min(n_actions // 5, n_actions - size, MOST_FORBIDDEN)
    places = np.repeat(np.arange(n_rows), n_forbidden), rng.integers(n_actions, size=n_rows * n_forbidden)
    forbidden = sparse.csr_array((np.ones(len(places[0]), bool), places), shape=(n_rows, n_actions))
    shown, propensities, rewards = np.empty((n_rows, size), int), *np.empty((2, n_rows, size))
    for rows in row_chunks(n_rows, n_actions):
        shown[rows], chances = _show(rng, logger, scores(rows), ~forbidden[rows].toarray(), size)
        propensities[rows] = np.take_along_axis(chances, shown[rows], axis=1)
        rewards[rows] = np.take_along_axis(truth[rows].table(), shown[rows], axis=1)
    return SetProblem(
        size, X, rewards, shown, propensities, forbidden=forbidden, actions=range(n_actions), truth=truth
    )


def _show(
    rng: np.random.Generator, logger: Logger, scores: Floats, allowed: Mask, size: int
) -> tuple[Ints, Floats]:
    """The shown sets, and every action's chance of being in them."""
    if logger == "softmax":
        weights = allowed * np.exp(scores - scores.max(axis=1, keepdims=True))
        shown = top_actions(scores + rng.gumbel(size=scores.shape), allowed, size)
        return shown, softmax_propensities(weights, size)
    at_random = top_actions(rng.random(scores.shape), allowed, size)
    if logger == "uniform":
        return at_random, uniform_propensities(allowed, size)
    greedy, explores = top_actions(scores, allowed, size), rng.random((len(scores), 1)) < EPSILON
    return np.where(explores, at_random, greedy), epsilon_greedy_propensities(allowed, greedy, EPSILON)
