"""Embedding a dataset's texts once, for all the runs that read it.

Each part's distinct texts are taken in order of appearance, in chunks. A chunk's vectors are kept under a hash of its
texts, so an interrupted job resumes, and a dataset that has the same part, or differs only in its labels, shares them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.problems import Refusal, pointer
from meanmap.features.encoder import Encoder
from meanmap.features.pretrained import Embedder, Fetch, Pin, Pretrained, Vectors
from meanmap.features.texts import Hashes, distinct_texts, text_hashes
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
    hashes: Hashes  # in rising order
    places: Ints  # of each: its chunk's number · _CHUNK_TEXTS + its row there

    def __call__(self, texts: Sequence[str]) -> Vectors:
        vectors, found = self.look_up(text_hashes(texts))
        assert found.all(), "these texts are of another dataset"
        return vectors

    def look_up(self, hashes: Hashes) -> tuple[Vectors, Mask]:
        """Their vectors, and which of those were found."""
        at = np.searchsorted(self.hashes, hashes)
        found = at < np.searchsorted(self.hashes, hashes, side="right")
        chunks, rows = np.divmod(self.places[at[found]], _CHUNK_TEXTS)
        vectors, targets = np.empty((len(hashes), self.width), _STORED), np.flatnonzero(found)
        for number in np.unique(chunks):
            own = chunks == number
            vectors[targets[own]] = np.frombuffer(self.chunks[number](), _STORED).reshape(-1, self.width)[rows[own]]
        return vectors, found

    def extended(self, chunks: Sequence[Fetch], hashes: Hashes) -> "_Embedded":
        """With one more part's chunks, of which all but the last are full."""
        places = np.concatenate([self.places, len(self.chunks) * _CHUNK_TEXTS + np.arange(len(hashes))])
        hashes, first = np.unique(np.concatenate([self.hashes, hashes]), return_index=True)
        return _Embedded(self.width, [*self.chunks, *chunks], hashes, places[first])


def embed_columns(
    frame: Frame, runtime: Runtime, columns: Sequence[str], pin: Pin | None = None
) -> tuple[Pin, Embedder]:
    """By the pinned model, or else by the one that new fits use."""
    model, map_tasks = runtime.assets.pretrained(pin), runtime.part_mapper(frame)
    known, done = _Embedded(model.width, [], np.zeros(0, np.uint64), np.zeros(0, np.int64)), 0.0

    def embed(texts: list[str], hashes: Hashes, shares: Floats) -> bytes:
        """`shares` says how much of the whole is done once each text is."""
        vectors, found = known.look_up(hashes)  # an earlier part may have had some
        new = np.flatnonzero(~found)
        tasks = [new[start : start + _TASK_TEXTS] for start in range(0, len(new), _TASK_TEXTS)]
        for task, made in zip(tasks, map_tasks(model, [[texts[at] for at in each] for each in tasks]), strict=True):
            vectors[task], share = made, float(shares[task[-1]])
            runtime.progress(SHARE_OF_PROGRESS * share, f"embedding the texts, {share:.0%} done")
        return vectors.tobytes()

    for table in frame.tables():
        for cells in columns_of(table, columns):
            texts, _ = distinct_texts(cells)
            hashes, step, chunks = text_hashes(texts), len(cells) / sum(frame.part_rows) / len(columns), []
            shares = done + step * np.arange(1, len(texts) + 1) / len(texts)
            for start in range(0, len(texts), _CHUNK_TEXTS):
                own = slice(start, start + _CHUNK_TEXTS)
                key, make = hashes[own].tobytes().hex(), partial(embed, texts[own], hashes[own], shares[own])
                chunks.append(runtime.assets.vectors(model.pin.key(key), make, runtime.folder))
            known, done = known.extended(chunks, hashes), done + step
    return model.pin, known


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
        detail = (
            f"The embedding has {model.width:,} numbers, but the encoder expects another number. Send the export "
            "unchanged."
        )
        raise Refusal("invalid_export", detail, pointer("encoder"))
    return model


def ready_to_predict(model: Model, assets: Assets) -> Model:
    """The model, able to encode any rows."""
    if model.encoder.pin is None:
        return model
    return replace(model, encoder=model.encoder.with_embedder(open_pretrained(model.encoder, assets)))
