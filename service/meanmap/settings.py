"""Everything an operator can set. Each field is read from `MEANMAP_` and its name in capitals."""

import re
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from meanmap.core.limits import Limits


class Settings(Limits, BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MEANMAP_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Path("meanmap-data")
    database_url: SecretStr | None = None
    blob_url: str | None = None
    dask_scheduler: str | None = None
    embedding_model: str | None = None  # a folder, or a name on the Hugging Face Hub; by default all-MiniLM-L6-v2

    api_key: SecretStr | None = None
    allow_unauthenticated: bool = False
    root_path: str = ""
    trusted_proxies: str = "127.0.0.1,::1"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_queued_jobs: PositiveInt = 1000
    max_concurrent_uploads: PositiveInt = 8
    api_memory_bytes: PositiveInt | None = None  # by default, a share of what the machine or container has
    api_wait_seconds: PositiveFloat = 30  # for room in that memory; under the minute at which most proxies give up
    model_cache_bytes: PositiveInt | None = None  # by default 512 MiB, or a quarter of that memory if it is less
    outage_seconds: PositiveFloat = 900
    drain_seconds: NonNegativeInt = 20

    worker_jobs: PositiveInt = 1
    small_job_cells: NonNegativeInt = 1_000_000  # which take a few seconds to fit
    poll_seconds: PositiveFloat = 0.05
    heartbeat_timeout_seconds: PositiveInt = 30  # whole seconds, like SQLite's clock
    job_seconds: PositiveFloat = 6 * 3600
    job_memory_bytes: PositiveInt | None = None  # by default, a share of what the machine or container has
    orphan_seconds: PositiveFloat = 3600

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("api_key")
    @classmethod
    def _not_blank(cls, key: SecretStr | None) -> SecretStr | None:
        secret = key and key.get_secret_value().strip()  # a file of secrets tends to end in a newline
        if secret == "":
            raise ValueError("it is blank")
        return SecretStr(secret) if secret else None

    @field_validator("blob_url")
    @classmethod
    def _known_store(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"(s3://[^/]|file:///).*", url):
            raise ValueError("it should be s3://bucket/prefix or file:///folder")
        return url

    @field_validator("root_path")
    @classmethod
    def _one_leading_slash(cls, path: str) -> str:
        return f"/{path.strip('/')}".rstrip("/")

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.lower()

    @property
    def limits(self) -> Limits:
        """The limits alone, to hand to code that has no business with the secrets."""
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})
