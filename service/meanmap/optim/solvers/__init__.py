"""Preconditioned L-BFGS for risk + penalty, as a function of θ. It knows nothing of losses or supervision."""
