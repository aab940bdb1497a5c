"""Plan delivery rounds for the morning rush: ssplib gives the matrix, and PyVRP the rounds. Needs `pyvrp`."""

import numpy as np
from pyvrp import Model
from pyvrp.stop import MaxIterations

from ssplib import PathGrid
from ssplib.experiments.generators import city

problem = city(1000, side=6)
router = PathGrid(problem.graph).fit(problem.X, problem.costs)

stops = [14, 0, 3, 5, 12, 17, 22, 25, 30, 33, 35]  # the depot first
now = {"hour": 8, "weekend": False, "rain": 0.5}
seconds = router.matrix(now, stops)

model = Model()
places = [model.add_location(stop % 6, stop // 6) for stop in stops]
model.add_depot(places[0])
for place in places[1:]:
    model.add_client(place, delivery=1)
model.add_vehicle_type(num_available=3, capacity=4)
# PyVRP takes integers, and treats a missing edge as forbidden.
for start, end in np.argwhere(np.isfinite(seconds)):
    cost = round(seconds[start, end])
    model.add_edge(places[start], places[end], distance=cost, duration=cost)
plan = model.solve(MaxIterations(200), display=False).best

rounds = [
    [stops[0], *(stops[1 + visit.idx] for visit in van if visit.is_client()), stops[0]]
    for van in plan.routes()
]
for visits in rounds:
    legs = router.decide(now, source=visits[:-1], target=visits[1:])
    print(f"{visits}: first stop after {legs.eta[0]:.0f} s ({legs.low[0]:.0f} to {legs.high[0]:.0f})")
print(f"Expected driving time: {plan.distance():,} s")
