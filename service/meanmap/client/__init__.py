"""Calling a meanmap service from Python. The names here are public; docs/client.md describes them.

>>> client = Client()
>>> model = client.fit("customers.csv", {"kind": "unknown_noise", "column": "churned"})
>>> client.predict(model, [{"months": 3, "tickets": 4, "plan": "basic"}]).labels
"""

from meanmap.client.answers import Model, Resource
from meanmap.client.calls import Client
from meanmap.exchange.errors import MeanmapError
from meanmap.exchange.predictions import Predictions

__all__ = ["Client", "MeanmapError", "Model", "Predictions", "Resource"]
