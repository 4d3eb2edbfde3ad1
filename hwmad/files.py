"""Atomic writing, and digests."""

import hashlib
import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from hwmad.errors import HwmadError

PathLike = str | os.PathLike[str]


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file beside its place, then rename them all, so that a failure damages none."""
    drafts: dict[Path, Path] = {}
    for path in contents:
        if path.is_dir():
            raise HwmadError(f"cannot write {path}: it is a folder. Give a file's name")
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".hwmad-{uuid.uuid4().hex}.tmp")
            with draft.open("xb") as file:
                drafts[path] = draft
                file.write(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise HwmadError(f"cannot write {path}: {error.strerror}. Choose another place") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def write_file(path: PathLike, content: str | bytes) -> None:
    write_files({Path(path): content})


def digest(*parts: str | bytes) -> str:
    """A SHA-256 of the parts, in hex, in which the borders between parts count."""
    hashes = (
        hashlib.sha256(part.encode() if isinstance(part, str) else part).digest() for part in parts
    )
    return hashlib.sha256(b"".join(hashes)).hexdigest()
