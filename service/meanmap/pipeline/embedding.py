"""Embedding a dataset's texts once, for all the runs that read it.

Its distinct texts are taken in order of appearance, in chunks. A chunk's vectors are kept under a hash of its texts, so
an interrupted job resumes, and a dataset that differs only in its labels shares them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from meanmap.core.matrix import Ints
from meanmap.core.problems import Refusal, pointer
from meanmap.features.encoder import Encoder
from meanmap.features.pretrained import Embedder, Fetch, Pin, Pretrained, Vectors
from meanmap.features.texts import distinct_texts, text_hashes
from meanmap.pipeline.assets import Assets
from meanmap.pipeline.model import Model
from meanmap.pipeline.runtime import Runtime
from meanmap.tables.frame import Frame
from meanmap.tables.parts import columns_of

SHARE_OF_PROGRESS = 0.1  # every job's bar leaves this much for loading
_CHUNK_TEXTS = 4096  # 6 MB at a width of 384
_TASK_TEXTS = 64  # under a second, so that progress is seen and the cores stay evenly busy
_STORED = np.dtype("<f4")


@dataclass(frozen=True)
class _Embedded:
    """An `Embedder` that looks up the texts of one dataset. It travels to the parts."""

    width: int
    chunks: Sequence[Fetch]
    hashes: NDArray[np.uint64]  # in rising order
    places: Ints  # of each: its chunk's number · _CHUNK_TEXTS + its row there

    def __call__(self, texts: Sequence[str]) -> Vectors:
        hashes = text_hashes(texts)
        found = np.searchsorted(self.hashes, hashes)
        assert np.array_equal(self.hashes[found], hashes), "these texts are of another dataset"
        chunks, rows = np.divmod(self.places[found], _CHUNK_TEXTS)
        vectors = np.empty((len(texts), self.width), np.float32)
        for number in np.unique(chunks):
            own = chunks == number
            vectors[own] = np.frombuffer(self.chunks[number](), _STORED).reshape(-1, self.width)[rows[own]]
        return vectors


def embed_columns(
    frame: Frame, runtime: Runtime, columns: Sequence[str], pin: Pin | None = None
) -> tuple[Pin, Embedder]:
    """By the pinned model, or else by the one that new fits use."""
    model, map_tasks = runtime.assets.pretrained(pin), runtime.part_mapper(frame)
    width, cells_in_all = model.width, frame.profile.rows * len(columns)

    def embed(texts: list[str], done: float, cells_per_text: float) -> bytes:
        tasks, pieces = [texts[at : at + _TASK_TEXTS] for at in range(0, len(texts), _TASK_TEXTS)], []
        for vectors in map_tasks(model, tasks):
            pieces.append(vectors.astype(_STORED).tobytes())
            share = (done := done + len(vectors) * cells_per_text) / cells_in_all
            runtime.progress(SHARE_OF_PROGRESS * share, f"embedding the texts, {share:.0%} done")
        return b"".join(pieces)

    chunks, known, places, done = list[Fetch](), np.zeros(0, np.uint64), list[Ints](), 0
    for name in columns:
        for table in frame.tables():
            texts, _ = distinct_texts(columns_of(table, [name])[0])
            hashes = text_hashes(texts)
            new = np.flatnonzero(~np.isin(hashes, known))
            for start in range(0, len(new), _CHUNK_TEXTS):
                own, cells_per_text = new[start : start + _CHUNK_TEXTS], table.num_rows / len(new)
                make = partial(embed, [texts[at] for at in own], done + start * cells_per_text, cells_per_text)
                places.append(len(chunks) * _CHUNK_TEXTS + np.arange(len(own)))
                chunks.append(runtime.assets.vectors(model.pin.key(hashes[own].tobytes().hex()), make, runtime.folder))
            known, done = np.concatenate([known, hashes[new]]), done + table.num_rows
    order = np.argsort(known)
    return model.pin, _Embedded(width, chunks, known[order], np.concatenate(places)[order])


def ready_for(frame: Frame, encoder: Encoder, runtime: Runtime) -> Encoder:
    """The encoder, able to encode this dataset for as long as the run lasts."""
    if encoder.pin is None:
        return encoder
    _, embedder = embed_columns(frame, runtime, [item.name for item in encoder.embedded], encoder.pin)
    return encoder.with_embedder(embedder)


def open_pretrained(encoder: Encoder, assets: Assets) -> Pretrained:
    """The model that the encoder pins, opened now so that no later prediction fails for want of it."""
    model = assets.pretrained(encoder.pin)
    if any(item.dense_width != model.width for item in encoder.embedded):
        detail = f"The embedding has {model.width:,} numbers, and the encoder has not. Send the export unchanged."
        raise Refusal("invalid_export", detail, pointer("encoder"))
    return model


def ready_to_predict(model: Model, assets: Assets) -> Model:
    """The model, able to encode any rows."""
    if model.encoder.pin is None:
        return model
    return replace(model, encoder=model.encoder.with_embedder(open_pretrained(model.encoder, assets)))
