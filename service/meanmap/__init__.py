"""Classifiers from weak supervision, by way of the mean operator μ = mean(y·x).

The public Python surface is `fit`, `load`, `meanmap.sklearn` and `meanmap.client`. Every other module is internal.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from meanmap.local import fit, load

__all__ = ["fit", "load"]


def __getattr__(name: str) -> Any:
    """The maths is loaded on first use, since the client and a worker's own process do without it."""
    if name not in __all__:
        raise AttributeError(f"module 'meanmap' has no attribute {name!r}")
    from meanmap import local

    return getattr(local, name)
