"""A model as one ONNX graph, from an input for each column to `label`, `score` and `probability`."""

import numpy as np
import orjson

from meanmap.core.classes import class_key
from meanmap.core.links import Link
from meanmap.core.onnx_graph import ROWS, Graph, Output, Shape, Value
from meanmap.core.prediction_columns import free_name
from meanmap.features.graph import GraphFeatures
from meanmap.pipeline.model import Model

_OUTPUTS = ("label", "score", "probability")


def export_onnx(model: Model) -> bytes:
    """The outputs are those of the inference protocol. One whose name a column has is called `predicted_NAME`."""
    columns, classes, link = [item.name for item in model.encoder.inputs], len(model.classes), model.predictor.link
    label, score, probability = names = [free_name(name, columns) for name in _OUTPUTS]
    graph = Graph({*columns, *names})
    scores = model.predictor.graph_scores(GraphFeatures(graph, model.encoder))
    probabilities = None if link is None else _probabilities(graph, scores, link, classes)
    if classes > 2:
        choices = graph("ArgMax", scores, axis=1, keepdims=0)
    else:
        scores = graph("Squeeze", scores, [1])
        if model.threshold is None or probabilities is None:
            second = graph("Greater", scores, 0.0)
        else:
            second = graph("GreaterOrEqual", graph("Gather", probabilities, 1, axis=1), model.threshold)
        choices = graph.cast(second, np.int64)
    labels = graph("Gather", np.array([class_key(each) for each in model.classes], object), choices)
    shape: Shape = [ROWS] if classes == 2 else [ROWS, classes]
    outputs = {label: Output(labels, object, [ROWS]), score: Output(scores, np.float64, shape)}
    if probabilities is not None:
        outputs[probability] = Output(probabilities, np.float64, [ROWS, classes])
    return graph.serialised(outputs, {"classes": orjson.dumps(model.classes).decode()})


def _probabilities(graph: Graph, scores: Value, link: Link, classes: int) -> Value:
    """As in `core.links`."""
    if link == "logistic":
        return graph("Softmax", graph("Pad", scores, [0, 1, 0, 0]) if classes == 2 else scores, axis=1)
    if link == "square":
        signed = graph("Clip", scores, -1.0, 1.0)
    else:
        signed = graph("Div", scores, graph("Sqrt", graph("Add", graph("Mul", scores, scores), 1.0)))
    each = graph("Mul", graph("Add", signed, 1.0), 0.5)
    if classes == 2:
        return graph("Concat", graph("Sub", 1.0, each), each, axis=1)
    total = graph("ReduceSum", each, [1])
    return graph("Where", graph("Greater", total, 0.0), graph("Div", each, total), 1 / classes)
