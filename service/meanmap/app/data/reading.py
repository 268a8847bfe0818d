"""Reading an uploaded file. All but small plain ones get a process, which can neither stall nor crash the API."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

from meanmap.core.limits import Limits
from meanmap.core.problems import TooLarge
from meanmap.processes import become_expendable
from meanmap.tables import ReadOptions, Upload, is_packed, read_table

_READ_IN_PLACE_BYTES = 256 * 1024


@dataclass(frozen=True)
class File:
    path: Path
    hint: str = ""  # its name and content type
    name: str = ""  # as its sender calls it


def read_file(file: File, folder: Path, options: ReadOptions, limits: Limits) -> Upload:
    folder.mkdir()
    if file.path.stat().st_size <= _READ_IN_PLACE_BYTES and not is_packed(file.path):
        return read_table(file.path, folder, options, limits, file.hint)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    try:
        with ProcessPoolExecutor(1, context, initializer=_step_back) as pool:
            return pool.submit(read_table, file.path, folder, options, limits, file.hint).result()
    except (BrokenProcessPool, MemoryError) as error:
        detail = "Reading this file took more memory than the server has. Send it as CSV or Parquet, or in pieces."
        raise TooLarge("out_of_memory", detail) from error


def _step_back() -> None:
    become_expendable()
    os.nice(5)  # predictions come first
