"""Every claim, stated once. docs/verification.md explains the symbols."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    """A statement in words and in symbols. One that is not true must be refuted."""

    words: str
    symbols: str
    is_true: bool = True


CLAIMS = {
    # Path Grid
    "grid-reduction": Claim(
        "A class costs its edge plus the learned continuation, and decoding follows the picks.",
        "c_w(k,v) = f(v,w) + V(k-1,w)",
    ),
    "next-step-agrees": Claim(
        "A cell that picks the next vertex of a best walk adds no regret.",
        "pick = w*  =>  r(k,v) = r(k-1,w*)",
    ),
    "next-step-differs": Claim(
        "Any other pick adds at most the cell's own regret.", "pick != w*  =>  r(k,v) <= q(k,v) + r(k-1,w*)"
    ),
    "grid-regret": Claim(
        "The walk's regret is at most M times the cells' mean regret, with the cells weighted equally.",
        "r <= M q,  M = 1 + n(n-3)",
    ),
    "grid-consistency": Claim("Classifiers with no regret give a best walk.", "q = 0  =>  r = 0"),
    "path-bound": Claim(
        "Only the cells along a best walk count.", "r(x) <= sum of q(k,v | x) along any best walk"
    ),
    "stage-sampler": Claim(
        "Under the published sampler, which draws a stage and then a vertex, the constant is n(n-2).",
        "r <= n(n-2) q'",
    ),
    "cycle-removal": Claim(
        "With no negative cycle, cutting out a walk's cycles gives a simple path and keeps the bounds.",
        "r(path) <= sum of q(k,v | x) along any best walk",
    ),
    "route-found": Claim(
        "On any graph, any classifiers give a simple route over open edges exactly when there is one.",
        "found  <=>  reachable",
    ),
    "skipped-cells": Claim(
        "On any graph with no negative cycle, only the cells that were not skipped count.",
        "r(x) <= sum of q(k,v | x) over those cells with v on any best simple path",
    ),
    "search-shortcut": Claim(
        "When every cell takes the least forecast, the compiled search is as cheap as the sweep.",
        "cost(search) = cost(sweep) = least cost",
    ),
    "hierarchy-shortcut": Claim(
        "With costs >= 0, the contraction hierarchy's routes are simple, and they and its matrix cost least.",
        "cost(hierarchy) = cost(sweep) = least cost",
    ),
    "route-regression": Claim(
        "With mean costs >= 0, solving on predictions clipped at 0 has regret bounded by their error.",
        "r <= sqrt(2 (n-1) |E| eps)",
    ),
    "merging": Claim(
        "Merging classifiers of equal costs keeps their number and their least bounds.", "merged = plain"
    ),
    "symmetry": Claim(
        "Renaming inner vertices changes neither those numbers nor those bounds.",
        "plain(f) = plain(renamed f)",
    ),
    # Set Select
    "select-reduction": Claim(
        "Each position learns from the original costs, with just the earlier picks forbidden too.",
        "omega_j = omega + {picks before j}",
    ),
    "set-feasibility": Claim(
        "No pick is forbidden or repeated, and none is missing while an allowed action is left.",
        "pick_j not in omega_j",
    ),
    "set-regret": Claim(
        "Against the best set of its size, a set's regret is at most l times the positions' mean regret.",
        "v <= l q  for every l <= m <= K",
    ),
    "position-regret": Claim(
        "With attention that falls from slot to slot, each position's regret counts with its slot's weight.",
        "v <= sum of w_j q_j  for w_1 >= ... >= w_l >= 0",
    ),
    "capped-regret": Claim(
        "The same holds under caps on one grouping, or on several that nest, and the picks keep to the caps.",
        "v <= sum of w_j q_j,  omega_j holding every full group",
    ),
    "minimax": Claim(
        "An adversary who forbids actions gets exactly the worst position's regret from a ranking.",
        "max over omega of v = max over j of q_j",
    ),
    "top-k-shortcut": Claim(
        "When every position takes the best forecast, the top-k shortcut gives the picks that decoding does.",
        "top_actions = decode = a best set",
    ),
    "set-regression": Claim(
        "The top m predictions have regret bounded by the squared error.", "v <= sqrt(2 min(m, K-m) K eps)"
    ),
    # Oracles
    "tree-regret": Claim(
        "A tree's winner is allowed, with regret at most K-1 times the nodes' mean weighted regret.",
        "v <= (K-1) q",
    ),
    "all-pairs-regret": Claim(
        "The class with most wins is allowed, with regret at most the sum of the pairs' weighted regrets.",
        "v <= C(K,2) q",
    ),
    "oracle-consistency": Claim(
        "Around a learner that can memorise, an oracle picks the allowed class of least mean cost.", "v = 0"
    ),
    "shown-unbiased": Claim(
        "The offset and doubly robust rules are unbiased at every position, wherever pi > 0.",
        "E[g + 1[a in S] (r_a - g) / pi_a] = mu_a",
    ),
    "slots-unbiased": Claim(
        "They stay unbiased with the weight for slot i of m, made from its chance given the earlier slots.",
        "weight = (1/p_i + m - i) / m",
    ),
    "totals-unbiased": Claim(
        "From totals, a difference is unbiased exactly when e_a - e_b lies in the range of Gamma.",
        "rhat = g + pinv(Gamma) 1_S (R - g . 1_S)",
    ),
    "propensities": Claim(
        "The uniform, epsilon-greedy and softmax propensities are right, and a log of them is unbiased.",
        "pi_a = P(a in S),  Gamma_ab = P(a and b in S)",
    ),
    # What users run
    "default-policy": Claim(
        "Fitted default models decide what the reduction decodes from the same classifiers and forecast.",
        "predict = decode, in any batch, with closures, caps and every fast search",
    ),
    "route-value-unbiased": Claim(
        "Routes' estimated costs and savings are unbiased if the forecast or the chance of timing is right.",
        "E[g + 1[timed] (c - g) / p] = mu  if g = mu or p = P(timed)",
    ),
    "set-value-unbiased": Claim(
        "A set policy's estimated value is unbiased, with positions and with exploration's own propensities.",
        "E[value] = sum of w_j mu(pick_j)",
    ),
    "exact-optimal": Claim(
        "The exact solvers find a best route or set, with a certificate, or say why there is none.",
        "solve = brute force",
    ),
    "audit-agrees": Claim(
        "An audit's regret, optimum, q and bounds are those of a brute force over walks and ordered sets.",
        "audit = brute force",
    ),
    # False claims
    "published-sampler": Claim(
        "The constant M holds under the published sampler.", "r <= M q'", is_true=False
    ),
    "smaller-grid-constant": Claim(
        "Path Grid has a constant below M.", "r <= c q  for some c < M", is_true=False
    ),
    "smaller-set-constant": Claim(
        "Set Select has a constant below l.", "v <= c q  for some c < l", is_true=False
    ),
    "rising-attention": Claim(
        "The bound for positions holds when attention rises.",
        "v <= sum of w_j q_j  for any w >= 0",
        is_true=False,
    ),
    "crossing-caps": Claim(
        "The bound for caps holds when two groupings cross.", "v <= sum of q_j  for any caps", is_true=False
    ),
    "negative-cycle-removal": Claim(
        "Cutting out cycles keeps the bound when a cycle is negative.", "r(path) <= M q", is_true=False
    ),
    "searn-consistency": Claim("The Searn-style baseline is consistent.", "q = 0  =>  r = 0", is_true=False),
}
