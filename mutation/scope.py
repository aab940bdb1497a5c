"""The code that the claims speak of: each module, and patterns for its functions. `-` leaves some out.

Left out are learning and intervals, which no claim covers; checks of arguments and output formats; and
code that only proposes an answer for an exact check, or chooses between two ways to the same answer.
"""

SCOPE = {
    # Reductions
    "ssplib.routes.path_grid": "*",
    "ssplib.routes.grid": "*",
    "ssplib.sets.set_select": "*",
    # Policies
    "ssplib.routes.policy": "*",
    "ssplib.routes.batches": "*",
    "ssplib.routes.model": "*.routes *.search *.matrix *.costs *.for_search *._answers",
    "ssplib.sets.model": "*.picks *.serve *._forecasts *._decode _in_slot_order *.predict",
    "ssplib.sets.shortlist": "*.chunks *.actions *.cells *.spread *.caps",
    "ssplib.sets.debiasing": "Debiased.*",
    "ssplib.sets.support": "*",
    "ssplib.sets.exploration": "* -promise",
    # Searches
    "ssplib.graphs.shortest": "shortest_routes cost_matrix _search_simple _search _incoming",
    "ssplib.graphs.search": "*",
    "ssplib.graphs.hierarchy": "*",
    "ssplib.graphs.contraction": "*",
    "ssplib.graphs.queries": "*",
    "ssplib.routes.compiled_sweep": "* -*costs_to_go",
    # Oracles' decisions
    "oracles.problem": "*",
    "oracles.guided": "*.predict *.joint_shifts *._hints *.design *.shifts *.raw_slopes",
    "oracles.regression": "*.predict *.estimate_costs",
    "oracles.filter_tree": "tournament *.predict",
    "oracles.all_pairs": "round_robin *.predict _sides",
    "oracles.duel": "advantage *.left_wins",
    "oracles.exact_lp": "*.predict _mean_costs _confirm",
    # Feedback rules
    "oracles.feedback": "*",
    "ssplib.sets.propensities": "* -_rates -_mask -_greedy_sets",
    "ssplib.evaluation.feedback": "*.weights *.seen *.partial *.totals",
    # Estimators of value, and of regret
    "ssplib.evaluation.route_pricer": "doubly_robust *.of *.row_costs *.cost *.saving _observed _whole*",
    "ssplib.evaluation.set_pricer": "*.price *._attention *._total_weights",
    "ssplib.routes.regret": "*",
    "ssplib.sets.regret": "*",
    # Exact solvers
    "ssplib.exact.flow": "* -_propose -_read_answer",
    "ssplib.exact.path": "solve_paths",
    "ssplib.exact.set": "solve_sets _finish",
    "ssplib.exact.slots": "*.fill *.total",
}
