"""The files of some recordings: finding them in a folder, reading them, and their names' labels."""

import os
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.columns import Hints, Table
from hwmad.data.limits import MAX_CELLS, MAX_FILE_BYTES, check_limit
from hwmad.data.opening import reading
from hwmad.data.readers.table import DataSource, Pair, has_pair_of_folders, read_table
from hwmad.data.streams.stream import sample_table
from hwmad.errors import HwmadError
from hwmad.wording import listed

FILE_NAME = "filename"
FOLDER = "folder"
"""Like `FILE_NAME`, this stands for a column in `--target` and `--group`."""
WAV_CLOCK = "WAV"
"""The key of a WAV file's sample rate, which comes from no column."""

_SUFFIX = re.compile(r"(?i)\.((csv|tsv|txt|dat|log)(\.gz)?|wav|parquet|pq|xlsx|xlsm|ods)$")
# Hidden files, the leavings of Excel and macOS, and text that describes the data.
_NO_RECORDING = re.compile(r"(?i)\.|~\$|__macosx|(readme|licen[cs]e|notes)\b")
# The end of walk_01, walk-2, walk3 or walk (4).
_TAKE_NUMBER = re.compile(r"[ _.-]*(\d+|\(\d+\))$")
_MOST_NOTES = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class File:
    """A file of recordings, or a DataFrame.

    Attributes
    ----------
    table
        Its samples.
    stem
        Its name without the suffix.
    folder
        The name of the subfolder that it was found in, or else of the folder that holds it.
    sample_rates
        The rate that its header gives, if it is a WAV file.
    """

    table: Table
    stem: str = ""
    folder: str = ""
    sample_rates: dict[str, float] = field(default_factory=dict)

    @property
    def unnumbered_stem(self) -> str:
        """The stem without a number at its end, unless that is all of it."""
        return _TAKE_NUMBER.sub("", self.stem) or self.stem


def is_folder(data: DataSource) -> bool:
    """Whether `data` is the path of a folder."""
    return isinstance(data, str | os.PathLike) and Path(data).is_dir()


def source_name(data: DataSource) -> str:
    """What messages call `data`."""
    return str(data) if isinstance(data, str | os.PathLike) else "the data"


def read_files(data: DataSource, hints: Hints, pair: Pair, notes: list[str]) -> list[File]:
    """Read a file, a DataFrame, or every recording in a folder and its subfolders.

    Parameters
    ----------
    data, hints
        As for `read_table`.
    pair
        The subfolder to read, if the folder has one named `train` and one named `test`.
    notes
        Gets sentences on the files and the rows that were left out.
    """
    if not isinstance(data, str | os.PathLike):
        files = [File(table=read_table(data, hints))]
    elif is_folder(data):
        files = _read_folder(Path(data), hints, pair, notes)
    else:
        files = [_read_file(Path(data), Path(data).absolute().parent.name, hints)]

    remarks = [(file.table.source, note) for file in files for note in file.table.notes]
    for source, note in remarks[:_MOST_NOTES] if len(files) > 1 else remarks:
        notes.append(f"{source}: {note}" if len(files) > 1 else note)
    if len(files) > 1 and len(remarks) > _MOST_NOTES:
        notes.append(f"More such remarks on the files: {len(remarks) - _MOST_NOTES:,}.")
    return files


def _read_folder(folder: Path, hints: Hints, pair: Pair, notes: list[str]) -> list[File]:
    if has_pair_of_folders(folder):
        folder /= pair
        notes.append(f"The recordings are taken from {folder}.")

    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    found = [path for path in found if not any(map(_NO_RECORDING.match, path.parts))]
    paths = [path for path in found if _SUFFIX.search(path.name)]
    if not paths:
        raise HwmadError(
            f"the folder {folder} has no recordings: give one with .csv or .wav files in it"
        )
    if others := [str(path) for path in found if not _SUFFIX.search(path.name)]:
        notes.append(f"Left out, being neither tables nor WAV files: {listed(others, 3)}.")

    files = []
    values = 0
    for path in paths:
        subfolder = path.parts[0] if len(path.parts) > 1 else folder.absolute().name
        files.append(_read_file(folder / path, subfolder, hints))
        values += len(files[-1].table.rows) * len(files[-1].table.columns)
        check_limit(folder, values, MAX_CELLS, "values")
    return files


def _read_file(path: Path, folder: str, hints: Hints) -> File:
    stem = _SUFFIX.sub("", path.name)
    if path.suffix.lower() != ".wav":
        return File(table=read_table(path, hints), stem=stem, folder=folder)

    from scipy.io import wavfile  # It is slow to import.

    with reading(path, "a WAV file"), warnings.catch_warnings():
        check_limit(path, path.stat().st_size, MAX_FILE_BYTES, "bytes")
        # Recorders add chunks of their own, of which SciPy warns.
        warnings.simplefilter("ignore", wavfile.WavFileWarning)
        rate, samples = wavfile.read(path)
    if not samples.size:
        raise HwmadError(f"{path} has no samples: remove it")
    table = sample_table(str(path), _as_16_bits(samples).reshape(len(samples), -1))
    return File(table=table, stem=stem, folder=folder, sample_rates={WAV_CLOCK: float(rate)})


def _as_16_bits(samples: NDArray[Any]) -> NDArray[Any]:
    """Scale a WAV file's samples to ±32,768, so that files of any depth agree. No bit is lost."""
    if samples.dtype.kind == "u":
        return (samples.astype(np.int16) - 128) * 256
    if samples.dtype.kind == "f":
        return np.asarray(samples * 2**15)
    # SciPy puts 24-bit samples in the top of 32-bit words.
    spare_bits = 8 * samples.itemsize - 16
    return np.asarray(samples / 2**spare_bits) if spare_bits else samples
