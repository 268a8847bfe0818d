"""Overlapping reports: label sums for every cell of several cross-tabulations of the same rows.

With an indicator for each cell as the features, those sums are μ itself, and step 1 only has to read them.

`descriptor` → `reports` (as written) → `cells` (matched to the rows) → `consistency` → `supervision`,
which fits to them after `reconciliation`
"""
