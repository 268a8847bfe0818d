"""What the service answers with. Every field is a key, so one that a later service adds is there at once."""

from typing import Any, TypeAlias

from meanmap.exchange.predictions import ClassValue

Json: TypeAlias = dict[str, Any]


class Resource(dict[str, Any]):
    """A dataset, a model or an evaluation, as the JSON that describes it."""

    @property
    def id(self) -> str:
        return str(self["id"])

    @property
    def warnings(self) -> list[dict[str, str]]:
        """Each has a `code` and a `detail`."""
        return list(self["warnings"])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"


class Model(Resource):
    def __init__(self, fields: Json, report_url: str) -> None:
        super().__init__(fields)
        self.report_url = report_url

    @property
    def classes(self) -> list[ClassValue]:
        return list(self["classes"])

    @property
    def verdict(self) -> Json | None:
        """Whether to trust it: a `level`, a `summary` and `findings`. None for an imported model."""
        return self.get("verdict")


def reference_to(resource: Resource | str) -> str:
    return resource.id if isinstance(resource, Resource) else resource
