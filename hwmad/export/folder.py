"""Write generated files into a user's folder without losing any of the user's own."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from hwmad.errors import HwmadError
from hwmad.files import PathLike, digest, write_files

LEDGER = ".hwmad-files.json"
"""The file that has the digest of each other file in the folder, as hwmad last wrote it."""

_UNREADABLE = ""
"""Stands for the digest of a file that cannot be read. It matches no real digest."""


def write_generated(
    folder: PathLike, contents: Mapping[str, str | bytes], *, force: bool = False
) -> None:
    """Write all of the files, or none.

    Parameters
    ----------
    folder
        Where to write them. It is made if need be.
    contents
        The content of each file, by its name.
    force
        Replace any file. Otherwise, only those that are still as hwmad left them may change.
    """
    folder = Path(folder)
    digests = {name: digest(content) for name, content in contents.items()}
    if not force:
        changing = [name for name in contents if _digest_of(folder / name) != digests[name]]
        check_replaceable(folder, changing)

    files = {folder / name: content for name, content in contents.items()}
    ledger = _read_ledger(folder) | digests
    files[folder / LEDGER] = json.dumps(ledger, indent=2, sort_keys=True) + "\n"
    write_files(files)


def remove_generated(folder: PathLike, names: Iterable[str]) -> None:
    """Delete those of the files `names` in `folder` that are still as hwmad wrote them."""
    folder = Path(folder)
    written = _read_ledger(folder)
    for name in names:
        if name in written and _digest_of(folder / name) == written[name]:
            (folder / name).unlink()


def check_replaceable(folder: PathLike, names: Iterable[str]) -> None:
    """Refuse if one of the files `names` is in `folder`, and is not as hwmad wrote it.

    Call this before long work, so that the user need not wait for the refusal.
    """
    folder = Path(folder)
    if folder.is_file():
        raise HwmadError(f"cannot write into {folder}: it is a file. Give a folder's name")

    written = _read_ledger(folder)
    for name in names:
        present = _digest_of(folder / name)
        if present is None or present == written.get(name):
            continue
        why = "was changed after hwmad wrote it" if name in written else "was not written by hwmad"
        raise HwmadError(
            f"{folder / name} {why}, and would be lost: move it, or choose another folder"
        )


def _read_ledger(folder: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode((folder / LEDGER).read_bytes(), type=dict[str, str])
    except (OSError, msgspec.DecodeError):
        return {}


def _digest_of(path: Path) -> str | None:
    """The digest of a file, or None if there is no such file."""
    try:
        return digest(path.read_bytes())
    except OSError:
        # Unlike Path.is_file, this raises no error in a folder that may not be searched.
        return _UNREADABLE if os.path.isfile(path) else None
