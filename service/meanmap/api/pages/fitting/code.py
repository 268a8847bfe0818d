"""The curl and the Python that fit the same model as the form."""

from meanmap.api.pages.shell.equivalent import Equivalent, json_curl, python_call, python_program
from meanmap.api.pages.shell.visits import Visit
from meanmap.app.learning.answers import read_answers
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.summaries import find_summary
from meanmap.store.records import Json


class _Dataset(str):
    """Its id. To the client, a plain string would be the path of a file."""

    def __repr__(self) -> str:
        return f"Resource(id={str(self)!r})"


def code_of_request(visit: Visit, request: Json) -> Equivalent:
    options = {name: value for name, value in request.items() if name != "dataset"}
    fitting = python_call("model = client.fit", _Dataset(request["dataset"]), **options)
    program = python_program(visit, fitting, "print(model.id)", imports="Client, Resource")
    return Equivalent(json_curl(visit, "/v1/models", request), program)


def code_of_model(visit: Visit, model_id: str) -> Equivalent | None:
    """None unless it was fitted through the form."""
    with visit.transaction() as session:
        answers = read_answers(session, model_id)
        is_copy = answers is not None and find_summary(session, Kind.MODEL, model_id).origin == "copied"
    return None if answers is None or is_copy else code_of_request(visit, answers.request)
