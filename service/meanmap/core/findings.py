"""What a check has found out about a model. Codes are stable; the sentences are not."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

FindingLevel: TypeAlias = Literal["unreliable", "caution", "good", "note"]  # the worst first

FEW_LABELS = 30  # supervision that is worth fewer clean labels than this is too little to rely on


class Finding(BaseModel, frozen=True):
    code: str = Field(description="Stable, for programs to match on.")
    level: FindingLevel
    detail: str
