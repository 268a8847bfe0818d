"""Made-up images, and the forms in which they are sent."""

import base64
import io
import zipfile

import numpy as np
from PIL import Image


def file_of(image, format="PNG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def in_base64(content):
    return base64.b64encode(content).decode()


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def stripes(classes, seed=0, side=8):
    """Noisy pixels (m, side, side, 3), striped across, down or both ways. No class has a mean image of its own."""
    random, (down, across) = np.random.default_rng(seed), np.indices((side, side))
    phases = np.array([down, across, down + across])[classes] + random.integers(2, size=(len(classes), 1, 1))
    return (60 + 100 * (phases % 2)[..., None] + random.integers(40, size=(*phases.shape, 3))).astype(np.uint8)
