"""How much each feature typically changes between rows, which makes coefficients of different kinds comparable."""

from meanmap.core.matrix import Floats
from meanmap.features.columns import columns_of
from meanmap.features.encoder import Encoder
from meanmap.features.transformers import EmbeddedText, TfIdf, Vector


def typical_changes(encoder: Encoder) -> Floats:
    """In the uploaded units, (d − 1,): a number's standard deviation, 1 for a level, and a term's value if present."""
    changes = encoder.units.scales.copy()
    balanced = any(isinstance(item, TfIdf) for item in encoder.inputs)
    for item, column in zip(encoder.inputs, columns_of(encoder), strict=False):
        if isinstance(item, TfIdf):
            changes[column.sparse] = item.typical_values()
        if isinstance(item, EmbeddedText):
            changes[column.dense] *= item.norm / item.dense_width**0.5
        if isinstance(item, Vector) and balanced:
            changes[column.dense] /= item.balancing_factor
    return changes
