"""Kinds of supervision, one family per folder. Each supplies μ and objectives, and names no architecture.

descriptor   what the user writes, and how it is bound to data
base         the bound supervision: step 1, its methods, and what can be held out
methods      how supervision becomes an objective
evidence     its variance and findings; `reference` is what it can tell of a model's accuracy
rowwise      all of that for a kind whose rows are independent; `row_evidence`, `row_sample` and `design` serve it
study        supervision together with its rows and its step 1
registry     the list of kinds, and the only module that imports a family
"""
