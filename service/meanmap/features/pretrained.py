"""A pretrained sentence embedding, run by ONNX Runtime: the mean of a text's token vectors, scaled to length 1.

Texts go through the graph one at a time. A quantised graph takes its scales from the whole input, so in a batch a
text's vector would depend on its neighbours.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import sha256
from typing import Annotated, Literal, TypeAlias

import numpy as np
import pyarrow as pa
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from pydantic import Field

from meanmap.core.cpus import parallel_map
from meanmap.core.names import quote
from meanmap.core.onnx_sessions import open_session
from meanmap.core.problems import Conflict
from meanmap.core.spec import Spec

Vectors: TypeAlias = NDArray[np.float32]
Embedder: TypeAlias = Callable[[Sequence[str]], Vectors]  # from n ≥ 1 texts to (n, width)
Fetch: TypeAlias = Callable[[], pa.Buffer]
Role: TypeAlias = Literal["graph", "tokenizer"]
Digest: TypeAlias = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

ROLES: tuple[Role, ...] = ("graph", "tokenizer")

# Stored models depend on these two.
_MOST_TOKENS = 256  # unless the tokenizer has a lower limit; the cost grows with the square of the length
_MOST_CHARACTERS = 32 * _MOST_TOKENS  # so that a huge cell is not tokenised whole only to be cut

_MODELS_KEPT_OPEN = 4
_TEXTS_REMEMBERED = 2**16  # 100 MB at a width of 384


class Pin(Spec):
    """Exactly which files a model was fitted with, by their SHA-256. The name is only for people to read."""

    name: Annotated[str, Field(max_length=300)]
    graph: Digest
    tokenizer: Digest

    def key(self, part: str) -> str:
        """A name for something of this model that no other model's has, even if the two share a file."""
        return sha256(f"{self.graph} {self.tokenizer} {part}".encode()).hexdigest()


@dataclass(frozen=True)
class Pretrained:
    """An `Embedder` that can travel, since each process opens the files for itself."""

    pin: Pin
    files: Mapping[Role, Fetch]
    remembers: bool = False  # whether this process keeps its latest vectors

    def __call__(self, texts: Sequence[str]) -> Vectors:
        embed = partial(_remembered if self.remembers else _Runner.embed, _open(self))
        cut = [text[:_MOST_CHARACTERS].encode(errors="replace").decode() for text in texts]
        return np.stack(list((parallel_map if len(cut) > 1 else map)(embed, cut)))

    @property
    def width(self) -> int:
        return _open(self).width


class _Runner:
    def __init__(self, graph: bytes, tokenizer: bytes) -> None:
        from tokenizers import Tokenizer, Truncation

        described = Tokenizer.from_str(tokenizer.decode())
        limit = described.truncation.max_length if described.truncation else _MOST_TOKENS
        described.padding, described.truncation = None, Truncation(max_length=min(limit, _MOST_TOKENS))
        self._tokenizer, self._session = described.compile(), open_session(graph)
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        self.width = len(self.embed("a " * _MOST_TOKENS))  # which also shows that the graph takes the longest input

    def embed(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids or [0]], np.int64)
        offered = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        [[output]] = self._session.run([self._output], {name: offered[name] for name in self._inputs})
        vector: Vectors = np.atleast_2d(output).mean(axis=0, dtype=np.float32)  # the graph may have pooled already
        return vector / (np.linalg.norm(vector) or np.float32(1))


_remembered = lru_cache(_TEXTS_REMEMBERED)(_Runner.embed)


@cached(LRUCache(_MODELS_KEPT_OPEN), key=lambda model: model.pin.key("runner"), condition=threading.Condition())
def _open(model: Pretrained) -> _Runner:
    contents = [model.files[role]().to_pybytes() for role in ROLES]
    try:
        return _Runner(*contents)
    except MemoryError:
        raise
    except Exception as error:  # the two libraries' errors have no narrower base
        detail = (
            f"The embedding model {quote(model.pin.name)} does not run ({type(error).__name__}: {str(error)[:200]}). "
            "Set MEANMAP_EMBEDDING_MODEL to one that has a tokenizer.json and a graph from `input_ids` to vectors, "
            "with its weights in the one ONNX file."
        )
        raise Conflict("embedding_model_unusable", detail) from error
