"""A residual network in PyTorch. Its convolutions are trained by Muon, and the rest by Adam."""

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from meanmap.features.transformers.pixels import MID_GREY
from meanmap.models.networks.resnet_predictor import PIXEL_SCALE, Layout, ResNetPredictor
from meanmap.models.networks.torch_module import Body, TorchModule
from meanmap.models.networks.torch_optimisers import Adam, Muon, Optimiser
from meanmap.models.predictor import Arrays

_SHIFT = 1 / 16  # of a side. Images are never mirrored, which would change what a digit or a sign means.
_MUON_RATE = 3  # times Adam's


class TorchResNet(TorchModule):
    anneals = True

    def predictor(self, snapshot: Arrays) -> ResNetPredictor:
        return ResNetPredictor("logistic", snapshot)


class Convolutions(Body):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout, self.features, self.layers = layout, layout.features, nn.ModuleDict()
        for name, (inputs, outputs, kernel, stride, _) in layout.convolutions.items():
            convolution = nn.Conv2d(inputs, outputs, kernel, stride if kernel > 1 else 1, kernel // 2, bias=False)
            self.layers[name] = nn.Sequential(convolution, nn.BatchNorm2d(outputs))
        self.to(memory_format=torch.channels_last)  # a third less time on a processor with AVX2

    def forward(self, pixels: torch.Tensor, random: torch.Generator | None = None) -> torch.Tensor:
        x = (pixels.permute(0, 3, 1, 2) - MID_GREY) / PIXEL_SCALE
        x = (x if random is None else _shifted(x, random)).contiguous(memory_format=torch.channels_last)
        return self.layout.run(x, self._convolve, torch.add, torch.relu_).mean(dim=(2, 3))

    def _convolve(self, name: str, x: torch.Tensor) -> torch.Tensor:
        """A strided 1 × 1 convolution is done by slicing. oneDNN's own overruns a buffer on few channels (AVX2)."""
        layer = self.layout.convolutions[name]
        return self.layers[name](x[..., :: layer.stride, :: layer.stride] if layer.kernel == 1 else x)

    def arrays(self) -> dict[str, torch.Tensor]:
        folded = {name: fuse_conv_bn_eval(*layer) for name, layer in self.layers.items()}
        return {f"{name}_weights": each.weight for name, each in folded.items()} | {
            f"{name}_bias": each.bias for name, each in folded.items()
        }

    def optimisers(self, learning_rate: float, decay: float) -> list[Optimiser]:
        kernels, others = ([each for each in self.parameters() if each.ndim == rank] for rank in (4, 1))
        return [Muon(kernels, _MUON_RATE * learning_rate, decay), Adam(others, learning_rate, decay)]


def _shifted(images: torch.Tensor, random: torch.Generator) -> torch.Tensor:
    """All moved by the same few pixels, with their edges repeated."""
    height, width = images.shape[2:]
    reach = int(_SHIFT * min(height, width) + 0.25)
    top, left = torch.randint(2 * reach + 1, (2,), generator=random, device=images.device).tolist()
    return functional.pad(images, [reach] * 4, mode="replicate")[..., top : top + height, left : left + width]
