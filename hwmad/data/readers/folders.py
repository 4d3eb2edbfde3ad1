"""The files in a folder: finding them, lining up their columns, and the labels in their paths.

Both tables and recordings may come as a folder, with a file or a subfolder for each class.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from hwmad.data.cells import find_names
from hwmad.data.columns import Column, Table
from hwmad.data.limits import MAX_CELLS, check_limit
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.wording import counted, listed

FILE_NAME = "filename"
FOLDER = "folder"
"""Like `FILE_NAME`, this stands for a column in `--target` and `--group`."""

_SUFFIX = re.compile(
    r"(?i)\.((csv|tsv|txt|dat|log|arff)(\.gz|\.bz2)?|wav|mat|parquet|pq|xlsx|xlsm|ods)$"
)
# Hidden files, the leavings of Excel and macOS, and text that describes the data.
_NO_DATA = re.compile(r"(?i)\.|~\$|__macosx|(readme|licen[cs]e|notes)\b")
# The end of walk_01, walk-2, walk3 or walk (4).
_TAKE_NUMBER = re.compile(r"[ _.-]*(\d+|\(\d+\))$")
_MOST_NOTES = 20

Columns = dict[str, list[Column]]
"""By its name in the first file, a column as each of the files has it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class File:
    """A file, or a DataFrame.

    Attributes
    ----------
    table
        Its rows or samples.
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


def has_pair_of_folders(path: PathLike) -> bool:
    """Whether `path` is a folder that holds one named `train` and one named `test`."""
    return Path(path, "train").is_dir() and Path(path, "test").is_dir()


def read_files(path: Path, pair: str, read: Callable[[Path], File], notes: list[str]) -> list[File]:
    """Read a file, or every file of data in a folder and its subfolders.

    Parameters
    ----------
    path
        The file or the folder.
    pair
        The subfolder to read, if the folder has one named `train` and one named `test`.
    read
        Reads one file. Its stem and its folder are filled in here.
    notes
        Gets sentences on the files and the rows that were left out.
    """
    files = []
    values = 0
    found = _find_files(path, pair, notes) if path.is_dir() else {path: path.absolute().parent.name}
    for each, folder in found.items():
        files.append(replace(read(each), stem=_SUFFIX.sub("", each.name), folder=folder))
        values += len(files[-1].table.rows) * len(files[-1].table.columns)
        check_limit(path, values, MAX_CELLS, "values")

    if len(files) == 1:
        notes += files[0].table.notes
        return files
    # A remark that several files share is made once.
    sources: dict[str, list[str]] = {}
    for file in files:
        for note in file.table.notes:
            sources.setdefault(note, []).append(file.table.source)
    notes += [f"{listed(names, 3)}: {note}" for note, names in islice(sources.items(), _MOST_NOTES)]
    if len(sources) > _MOST_NOTES:
        notes.append(f"More such remarks on the files: {len(sources) - _MOST_NOTES:,}.")
    return files


def _find_files(folder: Path, pair: str, notes: list[str]) -> dict[Path, str]:
    """The files of data in a `folder`, in order, each with its `File.folder`."""
    if has_pair_of_folders(folder):
        folder /= pair
        notes.append(f"The files are taken from {folder}.")

    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    found = [path for path in found if not any(map(_NO_DATA.match, path.parts))]
    paths = [path for path in found if _SUFFIX.search(path.name)]
    if not paths:
        raise HwmadError(
            f"cannot read {folder}: it is a folder with no tables or recordings. "
            "Give one with .csv or .wav files in it"
        )
    if others := [str(path) for path in found if not _SUFFIX.search(path.name)]:
        notes.append(f"Left out, being neither tables nor WAV files: {listed(others, 3)}.")
    return {
        folder / path: path.parts[0] if len(path.parts) > 1 else folder.absolute().name
        for path in paths
    }


def same_columns(files: list[File], ignored: Collection[str]) -> Columns:
    """The columns that are not `ignored`. All `files` must have them, in any order, and no more."""
    first = files[0].table
    columns: Columns = {name: [] for name in first.names if name not in ignored}
    for file in files:
        table = file.table
        indices = find_names(list(columns), table.names)
        extra = set(range(len(table.names))) - {*indices, *find_names(list(ignored), table.names)}
        if -1 in indices or extra:
            raise HwmadError(
                f"the files have different columns: {table.source} has {_described(table)}, but "
                f"{first.source} has {_described(first)}. Give files that all have the same"
            )
        for each, index in zip(columns.values(), indices, strict=True):
            each.append(table.columns[index])
    return columns


def separate_labels(files: list[File]) -> list[Column]:
    """The labels that came beside the columns of each of the `files`, if they did."""
    labels = [file.table.labels for file in files if file.table.labels is not None]
    if 0 < len(labels) < len(files):
        raise HwmadError("only some of the files have labels: give files that all have the same")
    return labels


def _described(table: Table) -> str:
    if table.header:
        return f"the columns {listed(table.names)}"
    return counted(len(table.columns), "column" if table.matrix is None else "channel")


def labelling_part(files: list[File], group: str | int | None) -> str:
    """The part of the paths of the `files` that holds their labels, unless it is the `group`."""
    has_subfolders = len({file.folder for file in files}) > 1
    return FOLDER if has_subfolders and group != FOLDER else FILE_NAME


def path_parts(files: list[File], part: str) -> list[str]:
    """The folder or the whole name of each of the `files`, whichever `part` is."""
    return [file.folder if part == FOLDER else file.table.source for file in files]


def path_labels(files: list[File], part: str, notes: list[str]) -> list[str]:
    """The label of each of the `files`, from that `part` of its path. `notes` lists them."""
    if part == FOLDER:
        labels = [file.folder for file in files]
    else:
        labels = [file.unnumbered_stem for file in files]
        # In class0.csv and class1.csv, the number is all that tells the classes apart.
        if len(set(labels)) == 1:
            labels = [file.stem for file in files]

    classes = sorted(set(labels))
    if len(classes) < 2:
        raise HwmadError(
            f"the files' names give only the class {classes[0]!r}: give files such as walk_01.csv "
            "and run_01.csv, or name the column of labels with --target"
        )
    whose = "subfolders'" if part == FOLDER else "files'"
    notes.append(
        f"The labels are the {whose} names: {listed(classes, 6)}. --target chooses others."
    )
    return labels


def known_label(file: File, part: str | None, classes: Sequence[str]) -> str:
    """What in the path of a `file` is one of the `classes`, or else that `part` of it."""
    names = [file.stem, file.unnumbered_stem]
    names = [file.folder, *names] if part == FOLDER else [*names, file.folder]
    indices = find_names(names, classes)
    known = [name for name, index in zip(names, indices, strict=True) if index >= 0]
    if known:
        return known[0]
    return file.folder if part == FOLDER else file.unnumbered_stem


def path_part(column: str | int | None, table: Table) -> str | None:
    """The part of the paths that the user means by `column`, unless `table` has such a column."""
    is_part = column in (FILE_NAME, FOLDER) and find_names([str(column)], table.names) == [-1]
    return str(column) if is_part else None
