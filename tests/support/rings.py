"""Made-up points that no line separates, and the skip for tests that train a network."""

from importlib.util import find_spec

import numpy as np
import pytest

from tests.support.postgres import require


@pytest.fixture(scope="module")
def torch_installed():
    require(find_spec("torch"), "PyTorch (the extra `neural`)")


def rings(count, classes=2, seed=0):
    """Each class is a ring about the origin, with a gap before the next."""
    random = np.random.default_rng(seed)
    y, angle = random.integers(0, classes, count), random.uniform(0, 2 * np.pi, count)
    radius = 0.4 + 0.8 * y + random.normal(0, 0.1, count)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), y


def flipped(y, transition, seed=1):
    return (np.random.default_rng(seed).random((len(y), 1)) > np.cumsum(transition, axis=1)[y, :-1]).sum(axis=1)
