"""Results kept by hash, to save time. Nothing needs the cache: one that cannot be read or written is passed over."""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import FileLock

from hwmad.errors import HwmadError
from hwmad.files import write_file

Result = TypeVar("Result")

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder(kind: str) -> Path:
    """Where results of one kind are kept. `HWMAD_CACHE` moves the cache. The folder need not exist."""
    return Path(os.environ.get("HWMAD_CACHE") or platformdirs.user_cache_dir("hwmad")) / kind


def cached(kind: str, key: str, compute: Callable[[], Result]) -> Result:
    """The result that is kept under `key`, or else that of `compute`, which is then kept."""
    entry = cache_folder(kind) / f"{key}.pickle"
    with suppress(
        OSError, ImportError, AttributeError
    ):  # The last two: an entry of another release.
        content = entry.read_bytes()
        checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(pickled).digest() == checksum:
            kept: Result = pickle.loads(pickled)
            return kept
    result = compute()
    pickled = pickle.dumps(result)
    with suppress(HwmadError):
        write_file(entry, hashlib.sha256(pickled).digest() + pickled)
    return result


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Let one process at a time do the work of this name, wherever the cache can hold a lock."""
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(cache_folder("locks") / f"{name}.lock"))
        yield


def tool_environment() -> dict[str, str]:
    """The environment for a WebAssembly tool. It stops unless it can keep its compiled code in the user's cache."""
    environment = dict(os.environ)
    if not _is_writable(platformdirs.user_cache_path()):
        environment["XDG_CACHE_HOME"] = _stand_in().name
    if (own := environment.get("YOWASP_CACHE_DIR")) and not _is_writable(Path(own)):
        environment["YOWASP_CACHE_DIR"] = _stand_in().name
    return environment


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            return bool(file.write(b"?"))
    return False


@cache
def _stand_in() -> tempfile.TemporaryDirectory[str]:
    """A cache that lasts as long as this process."""
    return tempfile.TemporaryDirectory(prefix="hwmad-")
