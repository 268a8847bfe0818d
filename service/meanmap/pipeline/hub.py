"""Finding the files of the embedding model that the operator has named. Nothing else is ever downloaded or read."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from meanmap.core.names import listing, quote
from meanmap.core.problems import Conflict
from meanmap.features.pretrained import Pin, Role

# all-MiniLM-L6-v2 in 8 bits: 23 MB, English, Apache 2.0. The commit is fixed, so all services have the same files.
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"

_FILE_NAMES: dict[Role, tuple[str, ...]] = {  # in order of preference
    "tokenizer": ("tokenizer.json",),
    "graph": ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"),
}


@dataclass(frozen=True)
class Source:
    """A folder, or a name on the Hugging Face Hub with an optional `@revision`."""

    setting: str

    @property
    def _folder(self) -> Path | None:
        path = Path(os.path.expanduser(self.setting))  # noqa: PTH111 (pathlib's raises for an unknown user)
        return path if path.is_absolute() or self.setting.startswith(".") or path.is_dir() else None

    @property
    def name(self) -> str:
        """As callers may see it, without the server's own paths."""
        return self.setting if self._folder is None else self._folder.absolute().name

    def pin(self) -> Pin:
        digests = {role: hashlib.sha256(self._read(role)).hexdigest() for role in _FILE_NAMES}
        return Pin(name=self.name, graph=digests["graph"], tokenizer=digests["tokenizer"])

    def read(self, pin: Pin, role: Role) -> pa.Buffer:
        """One of the pinned files, provided that this is the same model."""
        content = self._read(role)
        if self.pin().key(role) != pin.key(role) or hashlib.sha256(content).hexdigest() != getattr(pin, role):
            detail = (
                f"This model needs the files of the embedding model {quote(pin.name)} that it was fitted with, and "
                f"those of {quote(self.name)} differ. Set MEANMAP_EMBEDDING_MODEL to the folder or the name@revision "
                f"that has them. The SHA-256 of its ONNX file is {pin.graph}."
            )
            raise Conflict("embedding_model_differs", detail)
        return pa.py_buffer(content)

    def _read(self, role: Role) -> bytes:
        folder, names = self._folder, _FILE_NAMES[role]
        try:
            path = (
                self._download(names) if folder is None else _first(names, partial(_file_in, folder), FileNotFoundError)
            )
            if path is not None:
                return path.read_bytes()
            cause = (
                "the folder does not exist" if folder and not folder.is_dir() else f"it has none of {listing(names)}"
            )
        except MemoryError:
            raise
        except Exception as error:  # the hub's client lets through the errors of whichever HTTP library it uses
            cause = type(error).__name__
        detail = (
            f"The embedding model {quote(self.name)} could not be fetched ({cause}). Let this machine reach the "
            "Hugging Face Hub, or put the model's tokenizer.json and model.onnx in a folder and set "
            "MEANMAP_EMBEDDING_MODEL to that folder."
        )
        raise Conflict("embedding_model_missing", detail)

    def _download(self, names: tuple[str, ...]) -> Path | None:
        """The hub's cache comes first, so that later fits need no network and get the same files."""
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

        repository, _, revision = self.setting.partition("@")

        def fetch(name: str, *, cached: bool) -> Path:
            return Path(hf_hub_download(repository, name, revision=revision or None, local_files_only=cached))

        held = _first(names, partial(fetch, cached=True), LocalEntryNotFoundError)
        return held or _first(names, partial(fetch, cached=False), RemoteEntryNotFoundError)


def _file_in(folder: Path, name: str) -> Path:
    return (folder / name).resolve(strict=True)


def _first(names: tuple[str, ...], find: Callable[[str], Path], absent: type[Exception]) -> Path | None:
    for name in names:
        with suppress(absent):
            return find(name)
    return None
