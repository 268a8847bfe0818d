"""`architecture: word_embedding` and `lstm`."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field

from meanmap.core.links import Link
from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows
from meanmap.features.transformers import Transformers
from meanmap.features.transformers.word_ids import WordIds
from meanmap.models.networks.architecture import BatchSize, Dropout, Epochs, LearningRate, check_step, usual_batch_size
from meanmap.models.networks.epochs import Schedule
from meanmap.models.networks.graph_predictor import HEAD
from meanmap.models.networks.learner import OneColumnLearner, raw_shape
from meanmap.models.networks.sequence_predictors import LstmPredictor, WordEmbeddingPredictor, activations, shapes
from meanmap.models.predictor import Arrays

if TYPE_CHECKING:
    from meanmap.models.networks.torch_network import TorchNetwork

_USUAL_BATCH = 64

_Width = Annotated[int, Field(ge=1, le=512)]


class _OnWords(OneColumnLearner):
    dimensions: _Width = 16
    """The length of each word's vector."""
    dropout: Dropout = 0.5
    """The share of a text's words that each training step leaves out."""
    epochs: Epochs = 200
    """The most passes over the rows. Training stops sooner once held-out supervision no longer improves."""
    learning_rate: LearningRate = 0.005
    batch_size: BatchSize | None = None
    """The rows in a step: 16 to 64 by default, by the size of the data. A bag is never split."""

    transformers: ClassVar[Transformers] = {"text": WordIds}
    needs = "exactly one column of text (choose it with `features.include`, or make one with `features.types`)"

    @property
    @abstractmethod
    def _lstm_units(self) -> int:
        """0 if there is no LSTM."""

    def settled(self, rows: Rows, outputs: int, largest_bag: int) -> tuple[Self, Schedule]:
        batch_size = self.batch_size or usual_batch_size(rows.count, _USUAL_BATCH)
        remedy = "Use fewer `dimensions`, or the architecture 'linear', which has no such limit."
        check_step(self._activations(rows), batch_size, largest_bag, remedy)
        return self.model_copy(update={"batch_size": batch_size}), Schedule(self.epochs, batch_size)

    def network(self, rows: Rows, biases: Floats, decay: float, seed: int) -> "TorchNetwork":
        from meanmap.models.networks.torch_sequences import TorchWords, Words

        assert self.batch_size
        activations = self._activations(rows)
        network = TorchWords(seed, self.batch_size * activations * self._lstm_units, activations)
        sizes = (rows.width - 1, self.dimensions, self._lstm_units)
        network.start(lambda: Words(*sizes, self.dropout), biases, self.learning_rate, decay)
        return network

    def _activations(self, rows: Rows) -> int:
        return activations(raw_shape(rows)[0], self.dimensions, self._lstm_units)


class WordEmbedding(_OnWords):
    """A learnt vector for each word of one text column, pooled over the text. Training needs a worker with PyTorch."""

    name: Literal["word_embedding"]

    @property
    def _lstm_units(self) -> int:
        return 0

    @classmethod
    def load(cls, arrays: Arrays, link: Link | None) -> WordEmbeddingPredictor:
        words, dimensions = arrays["embedding"].shape
        cls(name="word_embedding", dimensions=dimensions)
        return WordEmbeddingPredictor.of(arrays, link, shapes(words, dimensions, 0, arrays[HEAD].shape[1]))


class Lstm(_OnWords):
    """An LSTM over the learnt vectors of one text column's words. Training needs a worker with PyTorch."""

    name: Literal["lstm"]
    dimensions: _Width = 32
    """The length of each word's vector."""
    dropout: Dropout = 0.3
    """The share of a text's words that each training step leaves out."""
    units: _Width = 32
    """The length of the LSTM's state."""

    @property
    def _lstm_units(self) -> int:
        return self.units

    @classmethod
    def load(cls, arrays: Arrays, link: Link | None) -> LstmPredictor:
        (words, dimensions), (_, units) = arrays["embedding"].shape, arrays["state_weights"].shape
        cls(name="lstm", dimensions=dimensions, units=units)
        return LstmPredictor.of(arrays, link, shapes(words, dimensions, units, arrays[HEAD].shape[1]))
