"""`meanmap.fit` and `meanmap.load`: the pipeline in the caller's process, with no server and no database."""

from meanmap.local.calls import fit, load

__all__ = ["fit", "load"]
