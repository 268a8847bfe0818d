"""What commands share."""

import argparse
from typing import TYPE_CHECKING, TypeAlias

from meanmap.core.problems import Refusal

if TYPE_CHECKING:
    from meanmap.app.workspace import Workspace

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def open_workspace() -> "Workspace":
    from pydantic import ValidationError

    from meanmap.app.workspace import Workspace
    from meanmap.logs import configure_logging
    from meanmap.settings import Settings

    try:
        settings = Settings()
    except ValidationError as error:
        causes = (
            f"MEANMAP_{str(each['loc'][0]).upper()}: {each['msg'].removeprefix('Value error, ')}."
            for each in error.errors()
        )
        raise Refusal("invalid_setting", " ".join(causes)) from error
    configure_logging(settings.log_level)
    try:
        return Workspace(settings)
    except OSError as error:
        raise Refusal("invalid_setting", f"{error}. Set MEANMAP_DATA_DIR to a folder that can be written.") from error
