"""What the members with a model for each item share: the design, the solvers and the fitted form."""
