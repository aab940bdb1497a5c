"""`ssplib demo`."""

from collections import Counter
from typing import Any

from . import options, route, select
from .printing import print_json, print_table, say
from .running import progress_bar

TRAINING_HOURS, TEST_HOURS = 8 * 7 * 24, 4 * 7 * 24
TRAINING_VISITS, TEST_VISITS, ATTENTION = 10_000, 10_000, (1, 0.6, 0.4)


def demo(seed: options.Seed = 0, as_json: options.AsJson = False) -> None:
    """Learn routes and sets on generated data."""
    with progress_bar("Learning"):
        city, trips, asked = _routes(seed)
        shop, visits = _sets(seed)
    if as_json:
        return print_json({"routes": trips.to_json(), "sets": visits.to_json()})
    say(f"ROUTES. A generated city of {len(city.graph)} crossings, with rush hours and rain.")
    say(f"Learned from {TRAINING_HOURS:,} hours of travel times, in seconds. In the hours after them:")
    taken = Counter(" -> ".join(map(str, nodes)) for nodes in trips.routes.nodes()).most_common(3)
    print_table((f"  {count / TEST_HOURS:.0%} of trips", nodes) for nodes, count in taken)
    route.print_evaluation(trips)
    say("Travel times on a dry weekday:")
    times = zip(asked.requests.X["hour"], asked.eta, asked.low, asked.high, strict=True)
    print_table(
        (f"  {hour:02.0f}:00", f"{eta:.0f} s", f"90% of trips: {low:.0f} to {high:.0f} s")
        for hour, eta, low, high in times
    )
    say()
    say(f"SETS. A generated shop that showed {shop.size} of its {shop.n_actions} items at random.")
    say(f"Learned from the clicks of {TRAINING_VISITS:,} visits, and judged on later ones.")
    found = ", ".join(f"{weight:.2f}" for weight in visits.attention)
    say(f"Attention by slot: {found} (the truth is {', '.join(map(str, ATTENTION))}).")
    select.print_evaluation(visits)
    say()
    return say("On your own data, `ssplib compare` tells whether learning pays.")


def _routes(seed: int) -> tuple[Any, Any, Any]:
    from ..experiments.generators import city
    from ..routes.estimator import PathGrid
    from ..routes.evaluation import evaluate_routes

    problem = city(TRAINING_HOURS + TEST_HOURS, seed=seed)
    past, future = problem[:TRAINING_HOURS], problem[TRAINING_HOURS:]
    router = PathGrid(problem.graph, problem.source, problem.target).fit(past.X, past.costs)
    asked = router.decide([{"hour": hour, "weekend": False, "rain": 0} for hour in (3, 8, 17)])
    return problem, evaluate_routes(router, future.X, future.costs), asked


def _sets(seed: int) -> tuple[Any, Any]:
    import numpy as np

    from ..experiments.generators import recommendations
    from ..sets.estimator import SetSelect
    from ..sets.evaluation import evaluate_sets
    from ..sets.inputs import make_log

    problem = recommendations(TRAINING_VISITS + TEST_VISITS, seed=seed)
    looked = np.random.default_rng(seed + 1).random(problem.shown.shape) < ATTENTION
    log = make_log(**problem.log | {"rewards": problem.rewards * looked}, positions=range(problem.size))
    return problem, evaluate_sets(SetSelect(problem.size).fit(log[:TRAINING_VISITS]), log[TRAINING_VISITS:])
