"""The client: a method for each thing that a user sets out to do."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tqdm.utils import CallbackIOWrapper

from meanmap.client.answers import Json, Model, Resource, reference_to
from meanmap.client.connection import RETRY_SECONDS, Connection, address
from meanmap.client.feedback import log_warnings, progress_bar
from meanmap.client.scoring import Scoring
from meanmap.exchange.data import Data, as_file, as_rows, as_table, is_frame, with_tables_named
from meanmap.exchange.errors import MeanmapError, from_problem
from meanmap.exchange.predictions import ClassValue, Predictions
from meanmap.exchange.values import plain

if TYPE_CHECKING:
    import pyarrow as pa

_UNFINISHED = ("queued", "running")


class Client:
    """`url` and `api_key` default to MEANMAP_URL and MEANMAP_API_KEY.

    `progress` turns the bars on or off; by default they show on a terminal. A request that meets an outage or a busy
    service is tried again for `retry_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        progress: bool | None = None,
        retry_seconds: float = RETRY_SECONDS,
    ) -> None:
        self._connection, self._progress = Connection(url, api_key, retry_seconds), progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def upload(
        self,
        data: Data,
        supervision: Mapping[str, Any] | None = None,
        *,
        totals: Data | None = None,
        options: Mapping[str, Any] | None = None,
        name: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Resource:
        """A new dataset. `totals` is the table that `supervision["totals"]` describes; `options` say how to read.

        Its `name` is the file's by default.
        """
        with ExitStack() as stack:
            if supervision is not None:
                supervision = stack.enter_context(self._with_tables_uploaded(supervision))
            described = {"supervision": supervision, "options": options, "metadata": metadata}
            fields = {field: json.dumps(plain(value)) for field, value in described.items() if value is not None}
            if name := name or _file_name(data):
                fields["name"] = name
            path = stack.enter_context(as_file(data))
            file = stack.enter_context(path.open("rb"))
            parts: Json = {}
            if totals is not None:
                parts["totals"] = (None, stack.enter_context(stack.enter_context(as_file(totals)).open("rb")))
            size = path.stat().st_size
            bar = stack.enter_context(progress_bar(self._progress, "uploading", size, unit="B", unit_scale=True))
            parts["file"] = (None, CallbackIOWrapper(lambda _: bar.update(file.tell() - bar.n), file))
            dataset = Resource(self._connection.call("POST", "/v1/datasets", data=fields, files=parts))
        log_warnings(dataset.warnings)
        return dataset

    def fit(
        self,
        /,
        data: Data | Resource,
        supervision: Mapping[str, Any] | None = None,
        *,
        totals: Data | None = None,
        options: Mapping[str, Any] | None = None,
        **request: Any,
    ) -> Model:
        """A fitted model. Any other keyword is a field of `POST /v1/models`, such as `name` or `features`."""
        if request.get("like") is not None:
            request["like"] = reference_to(request["like"])
        return self._model(self._create_from("/v1/models", "fitting", request, data, supervision, totals, options))

    def model(self, reference: str) -> Model:
        """The model with this id or alias, once it is fitted."""
        found = self._connection.call("GET", address("/v1/models", reference))
        return self._model(self._finished("/v1/models", found, "fitting"))

    def with_threshold(self, model: Model | str, threshold: float | None) -> Model:
        """A copy that predicts the second of two classes where its probability is at least `threshold`."""
        path = address("/v1/models", reference_to(model), "threshold")
        return self._model(self._connection.call("POST", path, {"threshold": threshold}))

    def rename(
        self, of: Resource | str, name: str | None = None, *, metadata: Mapping[str, Any] | None = None
    ) -> Resource:
        """A dataset or a model, with a new `name` or new `metadata` or both. What is None stays as it is."""
        reference, given = reference_to(of), {"name": name, "metadata": metadata}
        body = {field: value for field, value in given.items() if value is not None}
        if reference.startswith("ds_"):
            return Resource(self._connection.call("PATCH", address("/v1/datasets", reference), body))
        return self._model(self._connection.call("PATCH", address("/v1/models", reference), body))

    def predict(self, model: Model | str, data: Data, *, options: Mapping[str, Any] | None = None) -> Predictions:
        """Any number of rows, with no more than a predict-only key. `options` say how to read a file."""
        scoring = Scoring(self._connection, reference_to(model), self._progress)
        if isinstance(data, str | os.PathLike):
            answered = scoring.of_file(data, options or {})
        elif options:
            raise TypeError("`options` say how to read a file, and these rows are not one.")
        else:
            answered = scoring.of_values(data)
        answers = [answer for _, answer in answered]

        def joined(field: str) -> list[Any]:
            return [value for answer in answers for value in answer[field]]

        first = answers[0]
        chances = None if first["probabilities"] is None else joined("probabilities")
        return Predictions(
            first["model"], first["classes"], joined("labels"), joined("scores"), chances, scoring.warnings
        )

    def explain(self, model: Model | str, data: Data, *, of_class: str | float | None = None) -> list[Json]:
        """What moved the `score` of each of up to 1,000 rows, which are a data frame or a list of dicts."""
        if isinstance(data, str | os.PathLike):
            raise TypeError("Give the rows to explain as a data frame or a list of dicts, not as a file.")
        rows = as_table(data).to_pylist() if is_frame(data) else list(as_rows(data))
        path = address("/v1/models", reference_to(model), "explain")
        answer = self._connection.call("POST", path, {"rows": rows, "class": of_class})
        log_warnings(answer["warnings"])
        return list(answer["explanations"])

    def evaluate(
        self,
        model: Model | str,
        data: Data | Resource,
        supervision: Mapping[str, Any] | None = None,
        *,
        totals: Data | None = None,
        options: Mapping[str, Any] | None = None,
        against: Model | str | None = None,
    ) -> Resource:
        """The model's `metrics`, `log_loss` and `totals` on held-out rows, whose supervision may itself be weak.

        With `against`, its `comparison` says which of the two models is better.
        """
        request = {"model": reference_to(model)} | ({} if against is None else {"against": reference_to(against)})
        return Resource(self._create_from("/v1/evaluations", "evaluating", request, data, supervision, totals, options))

    def group_estimates(
        self,
        model: Model | str,
        by: str | Sequence[str],
        data: Data | Resource | None = None,
        supervision: Mapping[str, Any] | None = None,
        *,
        totals: Data | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Resource:
        """Each group's share of each class, in `groups`. Without `data`, it is of the rows that the model learnt from.

        With bags, `output` gives the same for each bag.
        """
        request = {"model": reference_to(model), "by": [by] if isinstance(by, str) else list(by)}
        return self._of_model("/v1/group-estimates", "estimating", request, data, supervision, totals, options)

    def batch_predict(
        self,
        model: Model | str,
        data: Data | Resource,
        supervision: Mapping[str, Any] | None = None,
        *,
        totals: Data | None = None,
        options: Mapping[str, Any] | None = None,
        keep: Sequence[str] = (),
        match_totals: bool = False,
    ) -> Resource:
        """Score a dataset as a job, whose `output` stays on the service. `supervision` gives the totals to match."""
        kept = [keep] if isinstance(keep, str) else list(keep)
        request = {"model": reference_to(model), "keep": kept, "match_totals": match_totals}
        return self._of_model("/v1/batch-predictions", "scoring", request, data, supervision, totals, options)

    def annotators(self, model: Model | str) -> list[Json]:
        """Each source that voted, the least accurate first: its `name`, `votes`, `accuracy` and `matrix`."""
        if (statistic := self.model(reference_to(model)).get("statistic")) is None:
            raise MeanmapError(
                "no_annotators", "An imported model comes without its votes. Name the one that was fitted."
            )
        path, sources, after = address("/v1/statistics", statistic, "annotators"), list[Json](), dict[str, str]()
        while True:
            page = self._connection.call("GET", path, params=after)
            sources += page["data"]
            if not page["has_more"]:
                return sources
            after = {"starting_after": sources[-1]["name"]}

    def audit(self, model: Model | str, *, columns: Sequence[str] = ()) -> "pa.Table":
        """The model's training labels, most suspect first: `row`, `given`, `suggested` and `probability_wrong`.

        `consensus` is the likeliest true class, and `confidence` its probability. The dataset's own `columns` follow,
        such as an id and the text.
        """
        carried = {"columns": [columns] if isinstance(columns, str) else list(columns)} if columns else {}
        return self.output(self._of_model("/v1/label-audits", "auditing", {"model": reference_to(model)} | carried))

    def correct(
        self,
        of: Resource | str,
        corrections: Mapping[Any, ClassValue] | Data | Resource,
        *,
        key: str | None = None,
        label: str | None = None,
        random: bool = False,
        supervision: Mapping[str, Any] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Resource:
        """A copy of a dataset, or of a model's, with labels that were checked. Pass it to `fit(..., like=model)`.

        `corrections` maps ids to true classes, or is a table with those classes in its column `label`. The ids are
        those in the dataset's column `key`, or else row numbers. `random` says that the rows were picked at random.
        """
        dataset, request = reference_to(of), Json(key=key, random=random, supervision=supervision)
        if not dataset.startswith("ds_"):
            model = of if isinstance(of, Model) else self.model(dataset)
            if model["dataset"] is None:
                raise MeanmapError("cannot_correct", f"{model.id} was not fitted to a dataset here. Name one that was.")
            dataset, request["supervision"] = model["dataset"], supervision or model["supervision"]
        with ExitStack() as stack:
            if not isinstance(corrections, Mapping):
                corrections = self.upload(corrections, options=options)
                stack.callback(self._discard, corrections.id)
            if isinstance(corrections, Resource):
                request["table"] = {"dataset": corrections.id} | ({} if label is None else {"label": label})
            else:
                request["labels"] = corrections
            made = Resource(self._connection.call("POST", address("/v1/datasets", dataset, "corrections"), request))
        log_warnings(made.warnings)
        return made

    def output(self, resource: Resource) -> "pa.Table":
        """The table that a group estimate or a batch prediction made."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        if not resource.get("output"):
            raise MeanmapError("no_output", f"{resource.id} made no table. A group estimate makes one only from bags.")
        content = self._connection.send("GET", f"/v1/datasets/{resource['output']}/content?format=parquet").content
        # With threads, one may still hold `content` when a script ends, and then the interpreter aborts.
        return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)

    def export_onnx(self, model: Model | str) -> bytes:
        """The model as one ONNX graph, from an input for each column to `label`, `score` and `probability`."""
        path = address("/v1/models", reference_to(model), "export")
        return self._connection.send("GET", path, params={"format": "onnx"}).content

    def set_alias(
        self,
        name: str,
        model: Model | str,
        *,
        force: bool = False,
        evaluation: Resource | str | None = None,
        margin: float | None = None,
    ) -> None:
        """Make or move an alias. Without `force`, a move that would break its callers is refused.

        With an `evaluation` against the alias, so is a move to a worse model, or to one that may be worse by `margin`.
        """
        condition = {"evaluation": evaluation.id if isinstance(evaluation, Resource) else evaluation, "margin": margin}
        body: Json = {"model": reference_to(model), "force": force}
        body |= {field: value for field, value in condition.items() if value is not None}
        self._connection.call("PUT", address("/v1/aliases", name), body)

    def roll_back(self, alias: str) -> str:
        """Undo the alias's latest move. Gives the id of the model that it now points at."""
        path = address("/v1/aliases", alias)
        (latest,) = self._connection.call("GET", f"{path}/history?limit=1")["data"]
        try:
            self._connection.call("POST", f"{path}/rollback", headers={"If-Match": f'"{latest["id"]}"'})
        except MeanmapError as error:  # the move that came between may be our own, whose answer was lost
            if error.code != "alias_moved" or self._connection.call("GET", path)["model"] != latest["previous"]:
                raise
        return str(latest["previous"])

    def request(self, method: str, path: str, body: object = None, *, headers: Mapping[str, str] | None = None) -> Any:
        """Any other route that answers JSON, with the same key, retries and errors."""
        return self._connection.call(method.upper(), path, body, headers=headers or {})

    def _model(self, fields: Json) -> Model:
        return Model(fields, f"{self._connection.url}/v1/models/{fields['id']}/report")

    def _discard(self, dataset: str) -> None:
        """One of our own uploads, which is no reason to fail if it has to stay."""
        with suppress(MeanmapError):
            self._connection.call("DELETE", f"/v1/datasets/{dataset}")

    @contextmanager
    def _with_tables_uploaded(self, supervision: Mapping[str, Any] | None) -> Iterator[Json]:
        """Upload each file or data frame that stands as a `dataset` in it. If the service refuses, delete them."""
        uploaded: list[str] = []

        def dataset_id(table: Any) -> str:
            if isinstance(table, Resource) or (isinstance(table, str) and not Path(table).exists()):
                return reference_to(table)
            uploaded.append(self.upload(table).id)
            return uploaded[-1]

        try:
            yield with_tables_named(supervision or {}, dataset_id)
        except (MeanmapError, OSError) as error:
            for dataset in uploaded if isinstance(error, OSError) or error.status == 422 else ():
                self._discard(dataset)
            raise

    def _of_model(
        self,
        collection: str,
        doing: str,
        request: Json,
        data: Data | Resource | None = None,
        supervision: Mapping[str, Any] | None = None,
        totals: Data | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Resource:
        """A job on these rows, or else on the model's own."""
        if data is not None:
            return Resource(self._create_from(collection, doing, request, data, supervision, totals, options))
        if supervision is not None or totals is not None or options is not None:
            raise TypeError("`supervision`, `totals` and `options` describe `data`. Give that too.")
        made = self._seen_through(collection, self._connection.call("POST", collection, request), doing)
        log_warnings(made["warnings"])
        return Resource(made)

    def _create_from(
        self,
        collection: str,
        doing: str,
        request: Json,
        data: Data | Resource,
        supervision: Mapping[str, Any] | None,
        totals: Data | None,
        options: Mapping[str, Any] | None,
    ) -> Json:
        """Upload the rows, unless they are a dataset already, and see a job on them through."""
        uploaded = None
        with self._with_tables_uploaded(supervision) as named:
            if not isinstance(data, Resource):
                uploaded = self.upload(data, None if supervision is None else named, totals=totals, options=options)
                request = request | {"dataset": uploaded.id}
            elif totals is not None or options is not None:
                raise TypeError("`totals` and `options` go with an upload. Name uploaded totals in the supervision.")
            else:
                request = request | {"dataset": data.id} | ({"supervision": named} if supervision else {})
            try:
                started = self._connection.call("POST", collection, request)
            except MeanmapError as error:
                if uploaded and error.status == 422:  # the caller never learns its id, so nobody could use it
                    self._discard(uploaded.id)
                raise
        made = self._seen_through(collection, started, doing)
        earlier = uploaded.warnings if uploaded else []
        log_warnings(later := [warning for warning in made["warnings"] if warning not in earlier])
        return made | {"warnings": earlier + later}

    def _seen_through(self, collection: str, started: Json, doing: str) -> Json:
        """A job of our own making, so an interrupt cancels it."""
        try:
            return self._finished(collection, started, doing)
        except KeyboardInterrupt:
            with suppress(MeanmapError):
                self._connection.call("POST", f"/v1/jobs/{started['job']}/cancel")
            raise

    def _finished(self, collection: str, resource: Json, doing: str) -> Json:
        style = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"  # stages are too uneven for a time remaining
        shown = self._progress if resource["status"] in _UNFINISHED else False
        with progress_bar(shown, doing, 1, bar_format=style) as bar:
            wait = {"Prefer": "wait=30" if bar.disable else "wait=1"}
            job = resource  # which is polled in its place, since a resource may hold millions of totals
            try:
                while job["status"] in _UNFINISHED:
                    bar.n = job["progress"]
                    bar.set_postfix_str("waiting for a worker" if job["status"] == "queued" else job["stage"] or "")
                    job = self._connection.call("GET", f"/v1/jobs/{resource['job']}", headers=wait)
                if job is not resource:
                    resource = self._connection.call("GET", f"{collection}/{resource['id']}")
            except MeanmapError as error:
                error.add_note(f"The job may go on. Its result will be at {collection}/{resource['id']}.")
                raise
        if resource["status"] == "cancelled":
            raise MeanmapError("job_cancelled", f"The job for {resource['id']} was cancelled.")
        if resource["status"] != "succeeded":
            raise from_problem(resource["error"])
        return resource


def _file_name(data: Data) -> str | None:
    """A file's name may hold what a dataset's may not."""
    if not isinstance(data, str | os.PathLike) or not Path(data).is_file():
        return None
    return "".join(each if each.isprintable() else " " for each in Path(data).name)
