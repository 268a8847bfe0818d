"""Optional dependencies that a fit may need. Each is an extra in pyproject.toml, and a queue of the same name."""

from dataclasses import dataclass
from importlib.util import find_spec


@dataclass(frozen=True)
class Extra:
    name: str
    module: str
    title: str

    @property
    def installed(self) -> bool:
        return find_spec(self.module) is not None


NEURAL = Extra("neural", "torch", "PyTorch")
EXTRAS = (NEURAL,)
