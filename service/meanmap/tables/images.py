"""Images in cells: PNG or JPEG files, sent as bytes or in base64, and held as the bytes of the file.

An image is read as a viewer shows it: turned as its EXIF data says, over white where it is transparent, in 8-bit RGB.
"""

import base64
import io
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from meanmap.core.heavy import move_out
from meanmap.core.limits import MIB
from meanmap.core.names import quote
from meanmap.core.problems import Place, Refusal
from meanmap.exchange.values import IMAGE_SIGNATURES
from meanmap.tables.spelling.dialect import Dialect

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE = pa.binary()
MOST_PIXELS = 52_000_000  # a phone's 50-megapixel photograph, which takes 200 MB once it is decoded
LONGEST_SIDE = 65_535  # as in JPEG. Resizing a line of 50 million pixels would take seconds and gigabytes.
MOST_BYTES = 32 * MIB
_LIGHT_PIXELS, _BYTES_PER_PIXEL = 4_000_000, 12  # decoded, turned upright and converted
TOO_LONG = f"is a file of over {MOST_BYTES:,} bytes"

_TOO_MANY_PIXELS = f"has over {MOST_PIXELS:,} pixels"
_DATA_URL = re.compile(r"\s*data:[\w/+.-]{0,40};base64,")
_SIGNATURES_IN_BASE64 = re.compile(rf"(?:{_DATA_URL.pattern})?(?:iVBORw0KGgo|/9j/)")
_CELLS_TO_JUDGE = 100
_UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error)  # what Pillow raises
_ORIENTATION = 0x0112  # the EXIF tag. For each of its values, what Pillow must do to set the image upright:
_TURNS = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM"}
_QUARTER_TURNS = {5: "TRANSPOSE", 6: "ROTATE_270", 7: "TRANSVERSE", 8: "ROTATE_90"}
_DRAFT_MARGIN = 2  # a JPEG is decoded at no less than this times the size wanted, as Pillow's own thumbnails are


class BadImage(Exception):
    """Its message completes "The image ..."."""


def refuse_image(cause: str, row: int, column: str) -> Refusal:
    detail = (
        f"The image in row {row} of column {quote(column)} {cause}. Replace it or leave the row out. An image is a "
        f"PNG or JPEG file of at most {MOST_PIXELS:,} pixels and {MOST_BYTES // MIB} MiB, as bytes or in base64."
    )
    return Refusal("invalid_image", detail, Place(row=row, column=column))


def opens_an_image(cell: object) -> bool:
    if isinstance(cell, str):
        return _SIGNATURES_IN_BASE64.match(cell) is not None
    return isinstance(cell, bytes) and cell.startswith(IMAGE_SIGNATURES)


def are_images(chunks: Sequence[pa.Array]) -> bool | None:
    """Whether most of a column's first cells start like an image. None if it has no value to judge by."""
    if not all(map(_may_hold_images, chunks)):
        return False
    dialect = Dialect()
    cells = (cell.as_py() for chunk in chunks if chunk.null_count < len(chunk) for cell in chunk)
    present = islice((cell for cell in cells if not _is_gap(cell, dialect)), _CELLS_TO_JUDGE)
    found = list(map(opens_an_image, present))
    return 2 * sum(found) >= len(found) if found else None


def as_images(chunks: Iterable[pa.Array], dialect: Dialect) -> pa.Array:
    """Of type IMAGE."""
    return pa.array([content_of(cell, dialect) for chunk in chunks for cell in chunk.to_pylist()], IMAGE)


def content_of(cell: object, dialect: Dialect) -> bytes | None:
    """The file in a cell, or None for a gap. Whatever is no file gives bytes that `pixels` refuses."""
    if _is_gap(cell, dialect):
        return None
    if isinstance(cell, bytes) and opens_an_image(cell):
        return cell
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    prefix = _DATA_URL.match(text)
    try:
        return base64.b64decode("".join(text[prefix.end() if prefix else 0 :].split()), validate=True)
    except ValueError:
        return cell if isinstance(cell, bytes) else text.encode(errors="replace")


def as_base64(images: pa.Array) -> pa.Array:
    return pa.array([content and base64.b64encode(content) for content in images.to_pylist()], pa.string())


def measure(content: bytes) -> tuple[int, int]:
    """Its upright height and width. It is decoded to the end, so that any damage shows. Raises BadImage."""
    with _opened(content) as image:
        width, height = image.size
        _decode(image, 1)
        turned = _orientation(image) in _QUARTER_TURNS
    return (width, height) if turned else (height, width)


def pixels(content: bytes, height: int, width: int) -> NDArray[np.uint8]:
    """(height, width, 3), stretched or shrunk to that size. Raises BadImage."""
    from PIL.Image import Resampling, Transpose

    with _opened(content) as image:
        _decode(image, max(height, width))
        turn = (_TURNS | _QUARTER_TURNS).get(_orientation(image))
        upright = image.transpose(Transpose[turn]) if turn else image
        return np.asarray(_in_rgb(upright).resize((width, height), Resampling.BILINEAR))


@contextmanager
def _opened(content: bytes) -> Iterator["Image"]:
    from PIL import Image

    if len(content) > MOST_BYTES:
        raise BadImage(TOO_LONG)
    if not opens_an_image(content):
        raise BadImage("is neither PNG nor JPEG")
    try:
        with Image.open(io.BytesIO(content), formats=("PNG", "JPEG")) as image:
            if image.width * image.height > MOST_PIXELS:  # only the header has been read so far
                raise BadImage(_TOO_MANY_PIXELS)
            if max(image.size) > LONGEST_SIDE:
                raise BadImage(f"has a side of over {LONGEST_SIDE:,} pixels")
            if image.width * image.height > _LIGHT_PIXELS:
                move_out(_BYTES_PER_PIXEL * image.width * image.height)
            yield image
    except Image.DecompressionBombError:
        raise BadImage(_TOO_MANY_PIXELS) from None
    except _UNREADABLE:
        raise BadImage("is damaged or cut short") from None


def _decode(image: "Image", side: int) -> None:
    image.draft(None, (_DRAFT_MARGIN * side, _DRAFT_MARGIN * side))
    image.load()


def _orientation(image: "Image") -> int:
    """Faulty EXIF data spoils no image. Pillow's `exif_transpose` writes all the tags back, and fails on an odd one."""
    with suppress(*_UNREADABLE):
        return int(image.getexif().get(_ORIENTATION, 1))
    return 1


def _in_rgb(image: "Image") -> "Image":
    from PIL import Image

    if image.mode.startswith("I"):  # 16-bit grey, which a plain conversion would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    page, image = Image.new("RGB", image.size, "white"), image.convert("RGBA")
    page.paste(image, mask=image)
    return page


def _may_hold_images(chunk: pa.Array) -> bool:
    kind = chunk.type.value_type if pa.types.is_dictionary(chunk.type) else chunk.type
    return bool(chunk.null_count == len(chunk) or any(word in str(kind).split("<")[0] for word in ("binary", "string")))


def _is_gap(cell: object, dialect: Dialect) -> bool:
    return cell is None or cell == b"" or (isinstance(cell, str) and cell.strip().lower() in dialect.gaps())
