"""Reading an uploaded file. All but small plain ones get a process, which can neither stall nor crash the replica."""

from dataclasses import dataclass
from pathlib import Path

from meanmap.core.heavy import move_out
from meanmap.core.limits import MIB, Limits
from meanmap.tables import ReadOptions, Upload, is_packed, read_table

_READ_IN_PLACE_BYTES = 256 * 1024
# A reader's memory grows with the file until it holds a few whole parts, and then stays level.
_LEAST_BYTES, _PER_BYTE, _PER_PACKED_BYTE, _STREAMING_BYTES = 32 * MIB, 8, 24, 512 * MIB


@dataclass(frozen=True)
class File:
    path: Path
    hint: str = ""  # its name and content type
    name: str = ""  # as its sender calls it


def read_file(file: File, folder: Path, options: ReadOptions, limits: Limits) -> Upload:
    move_out_to_read(file)
    folder.mkdir()
    return read_table(file.path, folder, options, limits, file.hint)


def move_out_to_read(*files: File) -> None:
    move_out_for_size(sum(file.path.stat().st_size for file in files), any(is_packed(file.path) for file in files))


def move_out_for_size(size: int, packed: bool = False) -> None:
    if packed or size > _READ_IN_PLACE_BYTES:
        move_out(min(_LEAST_BYTES + (_PER_PACKED_BYTE if packed else _PER_BYTE) * size, _STREAMING_BYTES))
