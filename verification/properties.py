"""The estimators themselves, trained with the real oracles on random instances, and audited."""

from __future__ import annotations

import json
from collections.abc import Callable
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from ssplib import PathGrid, RouteInstance, SetInstance, SetSelect
from ssplib.oracle_names import oracle_named

from .auditing import audit
from .strategies import route_instances, set_instances
from .study import Ledger

_ONE_HOME = Lock()  # Hypothesis has one home folder for all threads


def check_routes(ledger: Ledger, oracle: str, n_examples: int, sizes: tuple[int, int]) -> None:
    def check(instance: RouteInstance, forecaster: str | None) -> None:
        router = PathGrid(instance.graph, instance.source, instance.target, oracle_named(oracle), forecaster)
        result = audit(router.fit(*instance.training_rows()), instance)
        case = _words(oracle, forecaster, instance)
        ledger.check("skipped-cells", result.holds and result.regret == instance.regret(router), case)
        if oracle == "exact-lp":
            ledger.check("grid-consistency", result.regret == 0, case)

    _explore(check, route_instances(*sizes), oracle, n_examples)


def check_sets(ledger: Ledger, oracle: str, n_examples: int, sizes: tuple[int, int]) -> None:
    def check(instance: SetInstance, forecaster: str | None) -> None:
        X, rewards, allowed = instance.training_rows()
        selector = SetSelect(instance.size, oracle=oracle_named(oracle), forecaster=forecaster)
        result = audit(selector.fit(X, rewards, allowed=allowed), instance)
        case = _words(oracle, forecaster, instance)
        ledger.check("set-regret", result.holds and result.regret == instance.regret(selector), case)
        if oracle == "exact-lp":
            ledger.check("oracle-consistency", result.regret == 0, case)

    _explore(check, set_instances(*sizes), oracle, n_examples)


def _explore(
    check: Callable[..., None], instances: st.SearchStrategy[Any], oracle: str, n_examples: int
) -> None:
    options = settings(
        max_examples=n_examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    # Even with no database, Hypothesis would leave a folder in the working directory.
    with _ONE_HOME, TemporaryDirectory() as folder:
        set_hypothesis_home_dir(folder)
        try:
            seed(oracle)(options(given(instances, st.sampled_from([None, "auto"]))(check)))()
        finally:
            set_hypothesis_home_dir(None)


def _words(oracle: str, forecaster: str | None, instance: RouteInstance | SetInstance) -> str:
    return f"oracle {oracle}, forecaster {forecaster}, instance {json.dumps(instance.to_json())}"
