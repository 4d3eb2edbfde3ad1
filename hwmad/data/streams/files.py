"""Read the files of some recordings, which are tables or WAV files."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.columns import Hints
from hwmad.data.limits import MAX_FILE_BYTES, check_limit
from hwmad.data.opening import reading
from hwmad.data.readers.folders import File, read_files
from hwmad.data.readers.table import DataSource, Pair, read_file, read_table
from hwmad.data.streams.stream import sample_table
from hwmad.errors import HwmadError

WAV_CLOCK = "WAV"
"""The key of a WAV file's sample rate, which comes from no column."""


def is_folder(data: DataSource) -> bool:
    """Whether `data` is the path of a folder."""
    return isinstance(data, str | os.PathLike) and Path(data).is_dir()


def source_name(data: DataSource) -> str:
    """What messages call `data`."""
    return str(data) if isinstance(data, str | os.PathLike) else "the data"


def read_recordings(data: DataSource, hints: Hints, pair: Pair, notes: list[str]) -> list[File]:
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
        return [File(table=read_table(data, hints))]

    def read(path: Path) -> File:
        is_wav = path.suffix.lower() == ".wav"
        return _read_wav(path) if is_wav else File(table=read_file(path, hints, pair))

    return read_files(Path(data), pair, read, notes)


def _read_wav(path: Path) -> File:
    from scipy.io import wavfile  # It is slow to import.

    with reading(path, "a WAV file"), warnings.catch_warnings():
        check_limit(path, path.stat().st_size, MAX_FILE_BYTES, "bytes")
        # Recorders add chunks of their own, of which SciPy warns.
        warnings.simplefilter("ignore", wavfile.WavFileWarning)
        rate, samples = wavfile.read(path)
    if not samples.size:
        raise HwmadError(f"{path} has no samples: remove it")
    table = sample_table(str(path), _as_16_bits(samples).reshape(len(samples), -1))
    return File(table=table, sample_rates={WAV_CLOCK: float(rate)})


def _as_16_bits(samples: NDArray[Any]) -> NDArray[Any]:
    """Scale a WAV file's samples to ±32,768, so that files of any depth agree. No bit is lost."""
    if samples.dtype.kind == "u":
        return (samples.astype(np.int16) - 128) * 256
    if samples.dtype.kind == "f":
        return np.asarray(samples * 2**15)
    # SciPy puts 24-bit samples in the top of 32-bit words.
    spare_bits = 8 * samples.itemsize - 16
    return np.asarray(samples / 2**spare_bits) if spare_bits else samples
