"""Results that are kept on disk by hash, to save time.

Nothing needs the cache. If it cannot be read or written, the work is simply done again.
"""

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
    """The folder, which need not exist, for results of one `kind`. `HWMAD_CACHE` moves them all."""
    root = os.environ.get("HWMAD_CACHE") or platformdirs.user_cache_dir("hwmad")
    return Path(root) / kind


def cached(kind: str, key: str, compute: Callable[[], Result]) -> Result:
    """The result of this `kind` that is kept under `key`. If there is none, `compute` makes it."""
    entry = cache_folder(kind) / f"{key}.pickle"

    # An entry is a checksum and then a pickle. One from another release may name a module or a
    # class that no longer exists.
    with suppress(OSError, ImportError, AttributeError):
        content = entry.read_bytes()
        pickled = content[_CHECKSUM_BYTES:]
        if content.startswith(_checksum(pickled)):
            kept: Result = pickle.loads(pickled)
            return kept

    result = compute()
    pickled = pickle.dumps(result)
    with suppress(HwmadError):
        write_file(entry, _checksum(pickled) + pickled)
    return result


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Let only one process at a time hold the lock called `name`.

    If the cache cannot be written, there is no lock, and every process goes ahead.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(cache_folder("locks") / f"{name}.lock"))
        yield


def tool_environment() -> dict[str, str]:
    """The environment variables with which to run a WebAssembly tool.

    Such a tool fails unless it can cache its compiled code. So a temporary folder takes the place
    of any cache that cannot be written.
    """
    environment = dict(os.environ)
    if not _is_writable(platformdirs.user_cache_path()):
        environment["XDG_CACHE_HOME"] = _temporary_cache().name

    yowasp_cache = environment.get("YOWASP_CACHE_DIR")
    if yowasp_cache and not _is_writable(Path(yowasp_cache)):
        environment["YOWASP_CACHE_DIR"] = _temporary_cache().name
    return environment


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _is_writable(folder: Path) -> bool:
    """Find out by writing a byte, which also shows a full disk."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            return file.write(b"?") == 1
    except OSError:
        return False


@cache
def _temporary_cache() -> tempfile.TemporaryDirectory[str]:
    """A folder that lasts as long as this process."""
    return tempfile.TemporaryDirectory(prefix="hwmad-")
