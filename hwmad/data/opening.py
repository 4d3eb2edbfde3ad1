"""What every reader of a user's file does first: find it, bound its size, and explain a library's failure."""

import codecs
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy.lib.format as npy
from numpy.typing import NDArray

from hwmad.data.limits import MAX_FILE_BYTES, MAX_MODEL_BYTES, MAX_WEIGHTS, check_limit
from hwmad.errors import HwmadError
from hwmad.files import PathLike


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[None]:
    """Turn any failure into one message: on damaged bytes, the parsing libraries raise errors of many types."""
    try:
        yield
    except (HwmadError, MemoryError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and not Path(path).is_file():
            problem = "it is a folder" if Path(path).is_dir() else "there is no such file"
            raise HwmadError(f"cannot read {path}: {problem}. Check the path") from error
        cause = repr(str(error).partition("\n")[0][:200])[1:-1] or type(error).__name__
        raise HwmadError(
            f"cannot read {path} as {kind}: {cause}. Mend it, or save it again"
        ) from error


def read_json(path: PathLike) -> bytes:
    """The bytes of a JSON file that is small enough to decode, without the mark that Windows editors put first."""
    size = Path(path).stat().st_size
    check_limit(path, size, MAX_MODEL_BYTES, "bytes")
    with open(path, "rb") as file:
        content = file.read(size or MAX_MODEL_BYTES)  # A pipe has no size.
    # A model holds its weights at most twice, and fewer other values than weights.
    check_limit(path, content.count(b",") // 3, MAX_WEIGHTS, "weights")
    return content.removeprefix(codecs.BOM_UTF8)


def check_marked(path: PathLike, start: str, mark: str, kind: str) -> None:
    """An output replaces only a file of its own kind, which begins with `start`, and has `mark` soon after."""
    if Path(path).is_file():
        with reading(path, kind), open(path, "rb") as file:
            head = file.read(4096).strip()
        if head and not (head.startswith(start.encode()) and mark.encode() in head):
            raise HwmadError(f"{path} exists and is not {kind}: choose another name, or remove it")


def read_arrays(path: PathLike, most: int, prefer: tuple[str, ...] = ()) -> dict[str, NDArray[Any]]:
    """The arrays of an .npz: only those in `prefer` if it has the first of them. They may hold `most` values."""
    with reading(path, "an .npz file"), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        if prefer and prefer[0] in members:
            members = {name: members[name] for name in prefer if name in members}
        sizes = [_array_size(archive, member) for member in members.values()]
        check_limit(path, sum(values for values, _ in sizes), most, "values")
        check_limit(path, sum(size for _, size in sizes), MAX_FILE_BYTES, "bytes when unpacked")
        return {
            name: npy.read_array(archive.open(member), allow_pickle=False)
            for name, member in members.items()
        }


def _array_size(archive: zipfile.ZipFile, member: str) -> tuple[int, int]:
    """The values and bytes that an array's header claims, which is what NumPy would allocate."""
    with archive.open(member) as file:
        read_header = (
            npy.read_array_header_1_0
            if npy.read_magic(file) == (1, 0)
            else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(file)
    return math.prod(shape), math.prod(shape) * dtype.itemsize
