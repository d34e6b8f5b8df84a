"""Reading users' text files, and writing files so that a failure leaves the old one whole."""

from __future__ import annotations

import os
import stat
import zlib
from pathlib import Path

from exactprob.support.errors import InputError, LimitError, Place
from exactprob.support.limits import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]

_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def read_text(path: PathLike) -> str:
    """A UTF-8 file's text, with every line end as "\\n". A name ending in .gz is decompressed."""
    return decoded(read_bytes(path), os.fspath(path))


def read_bytes(path: PathLike) -> bytes:
    name = os.fspath(path)
    try:
        data = _read_bytes(name)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"cannot read the file: {getattr(error, 'strerror', None) or error}", Place(name)) from None
    if len(data) > MAX_FILE_BYTES:
        raise LimitError(f"the file is over the limit of {MAX_FILE_BYTES // 2**20} MiB", Place(name))
    return data


def decoded(data: bytes, name: str) -> str:
    try:
        return plain_lines(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        before = plain_lines(error.object[: error.start].decode())
        raise InputError(
            "this is not UTF-8 text; save the file as UTF-8", Place.at(before, len(before), name)
        ) from None


def _read_bytes(name: str) -> bytes:
    if name.lower().endswith(".gz"):
        import gzip

        with gzip.open(name) as unpacked:
            return unpacked.read(MAX_FILE_BYTES + 1)
    with open(name, "rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def plain_lines(text: str) -> str:
    """Text without a byte-order mark, and with every line end as "\\n"."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def make_folder(folder: PathLike) -> Path:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder: {error.strerror}", Place(os.fspath(folder))) from None
    return Path(folder)


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Replace a file in one step, keeping its permissions. One that is read-only is not replaced."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    draft = target.parent / f".exactprob-{os.urandom(6).hex()}.tmp"
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or a device is written to, not replaced.
            Path(path).write_bytes(data)
            return
        # Renaming needs no right to the old file, and `access` says yes to the superuser whatever the mode.
        if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & _WRITABLE):
            raise InputError("cannot write the file: it is read-only", Place(os.fspath(path)))
        try:
            with draft.open("xb") as file:
                # Before the data, so that a private file's new content is never open to others.
                if target.exists():
                    draft.chmod(stat.S_IMODE(target.stat().st_mode))
                file.write(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write the file: {error.strerror}", Place(os.fspath(path))) from None
