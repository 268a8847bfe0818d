"""The one way from a table to a model. Jobs, `meanmap.fit`, tests and benchmarks all call it.

It knows nothing of a database or a server: the caller says where the datasets are and what the work may use.

sources            what a request learns from, and the checks that need no pass over the rows
runtime            the memory, scratch folder and cluster that a run may use
loading            a table → `Rows`, in memory, on disk (`disk_rows`) or on Dask (`cluster`)
steps              load, step 1, fit, audit
evaluating         a model, or two, on held-out supervision
corrections        checked labels, written into a copy of their dataset
explaining         what moved a row's score
group_estimates    each group's share of each class; `grouping` finds the groups, and `matching` conditions on totals
model              a fitted model; `model_format` and `statistic_format` store and export
results            what a run found, as JSON
"""

from meanmap.pipeline.evaluating import check_against, evaluate
from meanmap.pipeline.model import Model
from meanmap.pipeline.runtime import Runtime
from meanmap.pipeline.sources import Sources, check, check_held_out
from meanmap.pipeline.steps import Earlier, Outcome, Statistic, audit_labels, check_fit_takes, estimate, fit, load

__all__ = [
    "Earlier",
    "Model",
    "Outcome",
    "Runtime",
    "Sources",
    "Statistic",
    "audit_labels",
    "check",
    "check_against",
    "check_fit_takes",
    "check_held_out",
    "estimate",
    "evaluate",
    "fit",
    "load",
]
