"""Classifiers from weak supervision, by way of the mean operator μ = mean(y·x).

The public Python surface is `meanmap.client`. Every other module is internal.
"""
