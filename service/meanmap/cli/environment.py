"""What commands share."""

import argparse
from typing import TYPE_CHECKING, TypeAlias

from meanmap.core.problems import Refusal

if TYPE_CHECKING:
    from meanmap.app.workspace import Workspace
    from meanmap.settings import Settings

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def read_settings() -> "Settings":
    from pydantic import ValidationError

    from meanmap.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        causes = (
            f"MEANMAP_{str(each['loc'][0]).upper()}: {each['msg'].removeprefix('Value error, ')}."
            for each in error.errors()
        )
        raise Refusal("invalid_setting", " ".join(causes)) from error


def open_workspace() -> "Workspace":
    from meanmap.app.workspace import Workspace
    from meanmap.logs import configure_logging

    settings = read_settings()
    configure_logging(settings.log_level)
    try:
        return Workspace(settings)
    except OSError as error:
        raise Refusal("invalid_setting", f"{error}. Set MEANMAP_DATA_DIR to a folder that can be written.") from error
