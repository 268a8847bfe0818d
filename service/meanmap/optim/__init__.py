"""Objectives, and how to minimise them. Nothing here knows of a kind of supervision or of an architecture.

Shapes throughout: m rows, d features with the constant last, K classes, G groups. Scores are (m, k) and θ is (d, k),
where k is 1 with two classes (the score of the second) and K with more. Every mean over rows is weighted.

objective    the interface: what supervision supplies and a model minimises
estimate     the result of step 1: the mean operator μ, and the targets behind it
two_step     the objective built from μ and a linear-odd loss; `factored` has its risk, and `losses` the losses
solvers      L-BFGS for a linear model, with `mu_sgd` beside it for comparison
validation   scoring a model on held-out supervision; `holdout` and `l2_search` use it
curvature    exact Hessians, for intervals
"""
