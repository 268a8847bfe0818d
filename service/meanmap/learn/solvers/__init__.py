"""Minimisers of risk + penalty. They know nothing of losses or supervision."""

from meanmap.learn.solvers.lbfgs import minimise

__all__ = ["minimise"]
