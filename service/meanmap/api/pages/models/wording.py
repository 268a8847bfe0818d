"""The API's refusals name fields of JSON. Where a form has no such field, it says the same in its own words."""

from meanmap.api.pages.shell.forms import wrong
from meanmap.core.problems import Problem

SAME_NAMES = "Give the columns the names that they had when the model was fitted."


def replaced(problem: Problem, field: str, detail: str) -> Problem:
    """The same problem in other words, at one of the form's fields."""
    return type(problem)(problem.code, detail, *wrong(field, detail).places)


def reworded(problem: Problem, field: str, remedy: str) -> Problem:
    """With another remedy, which is a refusal's last sentence."""
    cause = problem.detail.rpartition(". ")[0] or problem.detail.removesuffix(".")
    return replaced(problem, field, f"{cause}. {remedy}")
