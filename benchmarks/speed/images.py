"""The default ResNet on 10,000 made-up images of 32 × 32, from their files to the verdict. It needs PyTorch."""

import io
import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from PIL import Image

import meanmap
from benchmarks.speed.figures import Figure
from harness.labels import corrupt, pair_flip, stated

_IMAGES, _CLASSES, _SIDE, _ALLOWED_SECONDS = 10_000, 10, 32, 300


def resnet() -> Iterator[Figure]:
    """It runs a fixed number of epochs, so the time does not depend on what the images show."""
    random, transition = np.random.default_rng(0), pair_flip(0.4, _CLASSES)
    y, patterns = random.integers(_CLASSES, size=_IMAGES), random.integers(128, size=(_CLASSES, _SIDE, _SIDE, 3))
    files = [_jpeg(patterns[each] + random.integers(128, size=patterns.shape[1:])) for each in y]
    start = time.perf_counter()
    meanmap.fit(
        pa.table({"image": files, "y": corrupt(y, transition)}), stated(transition), architecture={"name": "resnet"}
    )
    seconds = time.perf_counter() - start
    work = f"whole ResNet fit, {_IMAGES:,} images of {_SIDE} × {_SIDE}"
    yield Figure(work, f"{seconds:.0f} s", "five minutes", seconds / _ALLOWED_SECONDS, "times the time")


def _jpeg(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels.astype(np.uint8)).save(content := io.BytesIO(), "JPEG")
    return content.getvalue()
