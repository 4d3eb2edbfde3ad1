"""Write generated files into a user's folder without losing any of the user's own."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from hwmad.errors import HwmadError
from hwmad.files import PathLike, digest, write_files

LEDGER = ".hwmad-files.json"
"""The digest of each file in the folder as hwmad last wrote it."""


def write_generated(
    folder: PathLike, contents: Mapping[str, str | bytes], *, force: bool = False
) -> None:
    """Write all of the files or none. Without `force`, only files that are still as hwmad left them are replaced."""
    folder = Path(folder)
    digests = {name: digest(content) for name, content in contents.items()}
    if not force:
        check_replaceable(
            folder, [name for name in contents if _digest_of(folder / name) != digests[name]]
        )
    ledger = json.dumps(_ledger(folder) | digests, indent=2, sort_keys=True) + "\n"
    write_files({folder / name: content for name, content in {**contents, LEDGER: ledger}.items()})


def remove_generated(folder: PathLike, names: Iterable[str]) -> None:
    """Delete those of the files that are still as hwmad wrote them."""
    written = _ledger(Path(folder))
    for name in names:
        if name in written and _digest_of(Path(folder, name)) == written[name]:
            Path(folder, name).unlink()


def check_replaceable(folder: PathLike, names: Iterable[str]) -> None:
    """Refuse if one of the files is there, and is not as hwmad wrote it. Call it before long work."""
    folder = Path(folder)
    if folder.is_file():
        raise HwmadError(f"cannot write into {folder}: it is a file. Give a folder's name")
    written = _ledger(folder)
    for name in names:
        if _digest_of(folder / name) not in (None, written.get(name)):
            why = (
                "was changed after hwmad wrote it"
                if name in written
                else "was not written by hwmad"
            )
            raise HwmadError(
                f"{folder / name} {why}, and would be lost: move it, or choose another folder"
            )


def _ledger(folder: Path) -> dict[str, str]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode((folder / LEDGER).read_bytes(), type=dict[str, str])
    return {}


def _digest_of(path: Path) -> str | None:
    """None where there is no file. One that cannot be read matches no digest."""
    try:
        return digest(path.read_bytes())
    except OSError:
        return "" if os.path.isfile(path) else None
