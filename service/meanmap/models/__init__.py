"""Architectures, one family per folder. Each minimises whatever `Objective` it is given, and names no supervision.

learner     the interface for fitting: what the user writes as `architecture`
predictor   the interface for a fitted function, which is all that serving needs
registry    the list of architectures, and the only module that imports a family
"""
