"""Open a user's file safely: bound its size first, and explain any failure in plain words."""

import codecs
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy.lib.format as npy
from numpy.typing import NDArray

from hwmad.data.limits import MAX_FILE_BYTES, MAX_MODEL_BYTES, check_json, check_limit
from hwmad.errors import HwmadError
from hwmad.files import PathLike


@contextmanager
def reading(path: PathLike, kind: str) -> Iterator[None]:
    """Turn any failure to read `path` as `kind`, such as "a table", into an HwmadError.

    It catches every type of error, since the parsing libraries raise many on damaged bytes.
    """
    try:
        yield
    except (HwmadError, MemoryError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and not Path(path).is_file():
            problem = "it is a folder" if Path(path).is_dir() else "there is no such file"
            raise HwmadError(f"cannot read {path}: {problem}. Check the path") from error

        # The message may quote the file's bytes. `repr` escapes any control characters in them.
        first_line = str(error).partition("\n")[0][:200]
        cause = repr(first_line)[1:-1] or type(error).__name__
        raise HwmadError(
            f"cannot read {path} as {kind}: {cause}. Mend it, or save it again"
        ) from error


def read_json(path: PathLike) -> bytes:
    """The bytes of the JSON file at `path`, if it is small enough to decode.

    The byte order mark that Windows editors put first is removed.
    """
    size = Path(path).stat().st_size
    check_limit(path, size, MAX_MODEL_BYTES, "bytes")
    with open(path, "rb") as file:
        content = file.read(size or MAX_MODEL_BYTES)  # A pipe has no size.
    check_json(path, content)
    return content.removeprefix(codecs.BOM_UTF8)


def check_marked(path: PathLike, start: str, mark: str, kind: str) -> None:
    """Refuse to overwrite a file, unless it is empty or is an earlier output of the same kind.

    Parameters
    ----------
    path
        The file that is about to be written.
    start
        The text that every output of this kind begins with.
    mark
        A text that every such output has in its first 4 KiB.
    kind
        What the message calls such an output, such as "a report".
    """
    if not Path(path).is_file():
        return
    with reading(path, kind), open(path, "rb") as file:
        head = file.read(4096).strip()
    is_same_kind = head.startswith(start.encode()) and mark.encode() in head
    if head and not is_same_kind:
        raise HwmadError(f"{path} exists and is not {kind}: choose another name, or remove it")


def read_arrays(
    path: PathLike, max_values: int, prefer: tuple[str, ...] = ()
) -> dict[str, NDArray[Any]]:
    """Read the arrays of an .npz file, by name. Pickled objects are never loaded.

    Parameters
    ----------
    path
        The file.
    max_values
        The most values that the arrays may hold in all. It is checked before any is unpacked.
    prefer
        Names of arrays. If the file has the first of them, no arrays but these are read.
    """
    with reading(path, "an .npz file"), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        if prefer and prefer[0] in members:
            members = {name: members[name] for name in prefer if name in members}

        sizes = [_array_size(archive, member) for member in members.values()]
        check_limit(path, sum(values for values, _ in sizes), max_values, "values")
        check_limit(path, sum(size for _, size in sizes), MAX_FILE_BYTES, "bytes when unpacked")
        return {
            name: npy.read_array(archive.open(member), allow_pickle=False)
            for name, member in members.items()
        }


def _array_size(archive: zipfile.ZipFile, member: str) -> tuple[int, int]:
    """The values and bytes that an array's header claims, which is what NumPy would allocate."""
    with archive.open(member) as file:
        if npy.read_magic(file) == (1, 0):
            shape, _, dtype = npy.read_array_header_1_0(file)
        else:
            shape, _, dtype = npy.read_array_header_2_0(file)
    values = math.prod(shape)
    return values, values * dtype.itemsize
