"""Atomic writing, and digests."""

import hashlib
import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from hwmad.errors import HwmadError

PathLike = str | os.PathLike[str]


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write each file of `contents`, which maps paths to text or bytes.

    All are first written under temporary names, and then renamed. So a full disk damages none.
    """
    for path in contents:
        if path.is_dir():
            raise HwmadError(f"cannot write {path}: it is a folder. Give a file's name")

    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".hwmad-{uuid.uuid4().hex}.tmp")
            with draft.open("xb") as file:
                drafts[path] = draft
                file.write(_as_bytes(content))
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise HwmadError(f"cannot write {path}: {error.strerror}. Choose another place") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write `content` to `path` atomically, and make its folder if need be."""
    write_files({Path(path): content})


def digest(*parts: str | bytes | memoryview) -> str:
    """A SHA-256 of the `parts`, in hex.

    Each part is first hashed by itself, so that ("ab", "c") and ("a", "bc") differ.
    """
    hashes = [hashlib.sha256(_as_bytes(part)).digest() for part in parts]
    return hashlib.sha256(b"".join(hashes)).hexdigest()


def _as_bytes(content: str | bytes | memoryview) -> bytes | memoryview:
    return content.encode() if isinstance(content, str) else content
