"""What all formats of prediction share: where a request is scored, and writing a large answer a slice at a time."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import orjson
from fastapi import Request, Response

from meanmap.api.bodies import read_body
from meanmap.api.holdings import holdings
from meanmap.api.replica import replica_of
from meanmap.app.serving.catalog import Served
from meanmap.core.heavy import BYTES_PER_PARSED_BYTE, HeavyWork
from meanmap.core.limits import MIB, Limits
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.problems import Notice, TooLarge
from meanmap.pipeline.model import Model, Predictions

_SCORES_AT_ONCE = 2**20  # with their probabilities and their JSON, about 100 MB
_BYTES_TO_ANSWER, _BYTES_PER_BODY_BYTE = 96 * MIB, 4  # in a child: the body, its columns and its features


async def prediction_body(request: Request, served: Served, light_bytes: int) -> bytes:
    holdings(request.scope).served = served
    try:
        return await read_body(request, light_bytes)
    except HeavyWork as heavy:  # its estimate is for a body that is parsed whole
        raise heavy_prediction(heavy.memory_bytes // BYTES_PER_PARSED_BYTE) from None


def heavy_prediction(body_bytes: int) -> HeavyWork:
    return HeavyWork(_BYTES_TO_ANSWER + _BYTES_PER_BODY_BYTE * body_bytes)


async def score(
    request: Request, served: Served, answer: Callable[[Limits], Response], size: int, *, is_small: bool
) -> Response:
    """On the event loop, in a thread or in a child process: the first whose limits the request stays within."""
    replica = replica_of(request)
    if replica.is_child:
        return answer(served.limits.stated)
    if is_small:
        try:
            return answer(served.limits.on_the_loop)
        except TooLarge:
            pass
    with suppress(TooLarge):
        return await replica.score_aside(answer, served.limits.in_a_thread)
    raise heavy_prediction(size)


@dataclass(frozen=True)
class Sliced:
    """An array that is computed some rows at a time, whenever it is read."""

    shape: tuple[int, ...]
    slices: Callable[[], Iterator[Floats]]

    def ravel(self) -> "Sliced":
        return Sliced((int(np.prod(self.shape)),), lambda: (each.ravel() for each in self.slices()))


@dataclass(frozen=True)
class SlicedPredictions:
    choices: Ints
    scores: Sliced
    probabilities: Sliced | None


Scored: TypeAlias = tuple[Predictions | SlicedPredictions, list[Notice]]


def by_plan(served: Served, numbers: Floats | None) -> Scored | None:
    """None unless the model has a plan, and these numbers are all its inputs and all ordinary."""
    plan = served.plan
    if plan is None or numbers is None or numbers.shape[1] != len(plan.weights):
        return None
    found = plan.predict(numbers) if len(numbers) * len(served.model.classes) <= _SCORES_AT_ONCE else None
    return None if found is None else (found, [])


def by_encoder(served: Served, encoded: tuple[Matrix, list[Notice]]) -> Scored:
    return _predictions(served.model, encoded[0]), encoded[1]


def _predictions(model: Model, x: Matrix) -> Predictions | SlicedPredictions:
    """Each array of a large answer is scored anew, which costs less than writing it does."""
    rows, classes = len(x), len(model.classes)
    if rows * classes <= _SCORES_AT_ONCE:
        return model.predict(x)

    def field(name: str) -> Callable[[], Iterator[Any]]:
        return lambda: (getattr(each, name) for each in model.predict_in_slices(x))

    return SlicedPredictions(
        np.concatenate(list(field("choices")())),
        Sliced((rows,) if classes == 2 else (rows, classes), field("scores")),
        Sliced((rows, classes), field("probabilities")) if model.predictor.link else None,
    )


def json_pieces(value: object) -> Iterator[bytes]:
    """JSON in which a `Sliced` may stand for an array, as a member of an object."""
    if isinstance(value, Sliced):
        for number, each in enumerate(value.slices()):
            yield b"," if number else b"["
            yield orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
        yield b"]"
    elif isinstance(value, dict) and value:
        for number, (key, member) in enumerate(value.items()):
            yield (b"," if number else b"{") + orjson.dumps(key) + b":"
            yield from json_pieces(member)
        yield b"}"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for number, member in enumerate(value):
            yield b"," if number else b"["
            yield from json_pieces(member)
        yield b"]"
    else:
        yield orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
