"""Format 1 saved each object under its class's name, with its fields. This makes today's objects of those."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..data import Columns, Encoding, Schema
from ..data.encoding import Encoder, OneHot
from ..data.schema import CONTEXT_KINDS
from ..evaluation.training_rows import TrainingRows
from ..graphs.network import Network
from ..names import Names
from ..routes.edge_costs import EdgeCosts
from ..routes.model import RouteModel
from ..sets.model import SetModel
from ..storage import saved
from .fingerprint1 import Fingerprint, Sketch
from .forecast1 import FORECAST_TYPES, with_edge_features

State = dict[str, Any]

# The classes that have only changed their names, and the keys of theirs that have.
TAGS = {
    "AllPairs": "all pairs",
    "Calendar": "calendar",
    "CellClassifier": "cell classifier",
    "Constant": "constant",
    "Correction": "correction",
    "Duel": "duel",
    "ExactLP": "exact lp",
    "FilterOffsetTree": "filter offset tree",
    "FilterTree": "filter tree",
    "Grid": "grid",
    "Guided": "guided",
    "Linear": "linear learner",
    "Regression": "regression",
    "RoutePolicy": "route policy",
    "Standardiser": "standardiser",
}
KEYS = {"gappy": "flagged", "n_cells": "cells", "n_stages": "stages"}


def rebuild(name: str, state: State) -> Any:
    """Today's object for one of format 1, whose parts are already today's."""
    if name in TAGS:
        return saved.rebuild(
            TAGS[name], {KEYS.get(key, key.rstrip("_")): value for key, value in state.items()}
        )
    if name in FORECAST_TYPES:
        return FORECAST_TYPES[name](**state)
    builders: dict[str, Callable[[State], Any]] = {
        **dict.fromkeys(("ContextEncoder", "LocalColumns"), dict),
        "Category": lambda state: OneHot(Names(state["levels"])),
        "Network": lambda state: Network(**state, graph=None),
        "EdgeCosts": _edge_costs,
        "Sketch": lambda state: Sketch(**state),
        "Fingerprint": lambda state: Fingerprint(**state),
        "PathGrid": _route_model,
        "SetSelect": _set_model,
    }
    if name not in builders:
        raise ValueError(f"format 1 has no class {name!r}")
    return builders[name](state)


def _route_model(state: State) -> tuple[RouteModel, State]:
    network = state["network_"]
    object.__setattr__(network, "graph", state["graph"])  # in place, since the grids share it
    model = RouteModel(
        **_shared(state, len(network.edges), network=network),
        training_rows=TrainingRows("", np.empty(0, np.uint64), 0, [], []),
        edge_costs=state["edge_costs_"],
        source=state["source_"],
        policies=state["policies_"],
        n_rows=state["n_rows_"],
    )
    return model, _parameters(state)


def _set_model(state: State) -> tuple[SetModel, State]:
    actions = Names(state.get("table_layout_", {}).get("actions") or range(state["n_actions_"]))
    summary = state["log_summary_"] | {"oracle": type(state["policies_"][0]).__name__}
    follows = state["forecast_"] is not None
    model = SetModel(
        **_shared(state, len(actions), actions=actions),
        training_rows=state["fingerprint_"],
        policies=tuple(
            None if follows and getattr(each, "follows_hints_", False) else each
            for each in state["policies_"]
        ),
        reward_range=state["reward_range_"],
        log_summary=summary | {"never_shown": [actions[number] for number in summary["never_shown"]]},
        mean_rewards=state["mean_rewards_"],
    )
    return model, _parameters(state)


def _parameters(state: State) -> State:
    return {name: value for name, value in state.items() if not name.endswith("_")}


def _edge_costs(state: State) -> EdgeCosts:
    """An edge that was never observed had a huge mean and floor, which a search now adds by itself."""
    means, floors, unobserved = state.values()
    if len(unobserved):
        means[unobserved] = floors[unobserved] = np.median(np.abs(np.delete(means, unobserved)))
    return EdgeCosts(means, floors, unobserved)


def _shared(state: State, n_items: int, **items: Any) -> State:
    """The schema, from the encoder and from the command's record of the table; the encoding; the forecast."""
    old, layout = state["encoder_"], state.get("table_layout_", {})
    parts, names = layout.get("columns", {}), list(old["kinds"])
    if is_text := "feature" in parts.values():  # Vowpal Wabbit's features went by position
        names = list(parts)
    used = np.union1d(old["measures"], old["counts"]).astype(int)
    encoder = Encoder(
        tuple(names[column] for column in used),
        np.searchsorted(used, old["measures"]),
        old["standardiser"],
        np.searchsorted(used, old["counts"]),
        old["count_scale"],
        {names[column]: kind for column, kind in old["others"].items()},
    )
    kinds = (
        {}
        if is_text
        else {
            name: parts[name] if parts.get(name) in CONTEXT_KINDS and kind != "ignored" else kind
            for name, kind in old["kinds"].items()
        }
    )
    usual, forecast = Columns.empty(n_items), state["forecast_"]
    if local := old["local"]:
        features = {
            slot: names[column].partition("@")[0]
            for column, slot in zip(local["columns"], local["slots"], strict=True)
        }
        centre, spread = np.full((n_items, len(features)), np.nan), np.ones((n_items, len(features)))
        cells, scale = (local["owners"], local["slots"]), local["standardiser"]
        centre[cells], spread[cells] = scale.centre, scale.spread
        usual = Columns(centre, tuple(features[slot] for slot in sorted(features)))
        forecast = with_edge_features(forecast, usual.number_names, centre, spread)
        kinds |= {names[column]: "edge feature" for column in local["columns"]}
    schema = Schema(
        columns=parts | kinds,
        attributes=dict.fromkeys(usual.number_names, "number"),
        reasons=layout.get("reasons", {}),
        by_name=old["by_name"] or is_text,
        date_styles={name: _date_style(**style) for name, style in layout.get("date_styles", {}).items()},
        decimal_mark=layout.get("decimal_mark"),
        times=layout.get("times", []),
        **items,
    )
    encoding = Encoding(encoder, usual, usual.number_names, Encoder.learn(usual))
    return {"schema": schema, "encoding": encoding, "forecast": forecast}


def _date_style(day_first: bool | None, offset: int | None) -> State:
    """Format 1 kept only the clock's first offset, in minutes, and not when it showed that."""
    return {"day_first": day_first, **({} if offset is None else {"offset": 60 * offset})}
