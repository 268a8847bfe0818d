"""Scores that are linear in the features: z = X·θ."""
