"""The methods of fitting. `method: auto` takes the first in `METHODS` that can follow the recipe."""

from meanmap.learn.methods.base import Method

METHODS: tuple[Method, ...] = ()
