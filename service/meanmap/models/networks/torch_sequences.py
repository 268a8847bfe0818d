"""The networks of `sequence_predictors`, in PyTorch."""

import torch
from torch import nn

from meanmap.models.networks.sequence_predictors import LstmPredictor, WordEmbeddingPredictor
from meanmap.models.networks.torch_module import Body, TorchModule
from meanmap.models.networks.torch_optimisers import Adam, Optimiser
from meanmap.models.predictor import Arrays

# Of a word's vector. At PyTorch's 1, a rare word would stay mostly noise. On smaller inputs than the second, an LSTM
# is nearly linear, and is slow to find that the order of words matters.
_FIRST_DEVIATION, _FIRST_DEVIATION_FOR_LSTM = 0.05, 0.3
_ONNX_GATES = [0, 3, 1, 2]  # PyTorch's order is input, forget, cell and output


class TorchWords(TorchModule):
    def predictor(self, snapshot: Arrays) -> WordEmbeddingPredictor:
        return (LstmPredictor if "state_weights" in snapshot else WordEmbeddingPredictor)("logistic", snapshot)


class Words(Body):
    def __init__(self, words: int, dimensions: int, units: int, dropout: float) -> None:
        """`units` is 0 for no LSTM."""
        super().__init__()
        self.features, self.dropout = units or dimensions, dropout
        self.embedding = nn.Embedding(words + 1, dimensions, padding_idx=0)
        self.embedding.weight.data *= _FIRST_DEVIATION_FOR_LSTM if units else _FIRST_DEVIATION
        self.lstm = nn.LSTM(dimensions, units) if units else None

    def forward(self, ids: torch.Tensor, random: torch.Generator | None = None) -> torch.Tensor:
        count = (ids > 0).sum(dim=1, keepdim=True).clamp(min=1)
        if random is not None and self.dropout:
            ids = _with_words_dropped(ids, self.dropout, random)
            count = count * (1 - self.dropout) ** 2  # so that the pooled sum keeps its expected value
        ids = ids[:, : max(1, int((ids > 0).sum(dim=1).max()))].T
        outputs = self.embedding(ids)
        if self.lstm is not None:
            outputs = self.lstm(outputs)[0] * (ids > 0)[..., None]
        return outputs.sum(dim=0) / count.sqrt()

    def optimisers(self, learning_rate: float, decay: float) -> list[Optimiser]:
        """The LSTM's own few weights do not decay, or they could reach zero before it has learnt anything."""
        of_lstm = [] if self.lstm is None else [Adam(self.lstm.parameters(), learning_rate, 0)]
        return [Adam(self.embedding.parameters(), learning_rate, decay), *of_lstm]

    def arrays(self) -> dict[str, torch.Tensor]:
        arrays = {"embedding": self.embedding.weight[1:]}
        if self.lstm is None:
            return arrays
        inputs, state, *biases = (
            each.unflatten(0, (4, -1))[_ONNX_GATES].flatten(0, 1) for each in self.lstm.all_weights[0]
        )
        return arrays | {"input_weights": inputs, "state_weights": state, "gate_biases": torch.cat(biases)}


def _with_words_dropped(ids: torch.Tensor, share: float, random: torch.Generator) -> torch.Tensor:
    """The other words close up, which also shortens the step."""
    ids = ids * (torch.rand(ids.shape, generator=random, device=ids.device) >= share)
    return ids.gather(1, (ids == 0).to(torch.uint8).argsort(dim=1, stable=True))
