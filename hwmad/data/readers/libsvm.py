"""Tables in the sparse format of LIBSVM and SVMlight: `+1 3:0.5 7:2`. Absent values are 0."""

import io
import re
from typing import Any

import numpy as np

from hwmad.data.columns import Column, Hints, Table
from hwmad.data.limits import MAX_COLUMNS, check_limit, check_shape
from hwmad.data.readers.dialect import first_lines
from hwmad.data.readers.text import TextFile
from hwmad.errors import HwmadError

_PAIR = re.compile(r"(?<!\S)\d+:[-+.\d]")
_ROW = re.compile(r"\s*[-+.\d]+(\s+(0|[1-9]\d*):[-+.\de]+)+\s*")


def has_pairs(start: str) -> bool:
    """Whether the `start` of a file has a cell such as `3:0.5`."""
    return bool(_PAIR.search(start))


def refuse_libsvm(source: str, start: str) -> None:
    """Refuse the text `source` if its `start` shows it to be in this format."""
    lines = first_lines(start)
    # One pair on each line may be a time, as in `7 12:30`.
    if all(map(_ROW.fullmatch, lines)) and any(line.count(":") > 1 for line in lines):
        raise HwmadError(f"{source} looks like a LIBSVM file: give it a name that ends in .svm")


def read_libsvm(file: TextFile, hints: Hints) -> Table:
    """The table in a LIBSVM `file`. With a model in the `hints`, it has the model's columns."""
    from sklearn.datasets import load_svmlight_file  # It is slow to import.

    text = file.text().rstrip("\n")
    has_labels = not _PAIR.match(text.lstrip())
    if not has_labels:
        text = re.sub(r"(?m)^[ \t]*$", "nan", text)  # An empty line is then a row of zeros.
    content = io.BytesIO(text.encode())
    try:
        # `zero_based` keeps the file's own indices, and `multilabel` lets a row have no label.
        sparse, label_lists = load_svmlight_file(content, zero_based=True, multilabel=True)
    except OverflowError:
        check_limit(file.source, MAX_COLUMNS + 1, MAX_COLUMNS, "columns")
    if any(len(labels) > 1 for labels in label_lists):
        raise HwmadError(f"{file.source} has rows with several labels: give each row one")
    label = Column("label", np.array([labels[0] if labels else np.nan for labels in label_lists]))

    indices, notes = _indices(file.source, sparse, hints.features)
    check_shape(file.source, len(label_lists), len(indices))
    sparse.resize(len(label_lists), indices.stop)
    values = sparse[:, indices.start :].toarray(order="F")
    columns = tuple(map(Column, (f"feature{index}" for index in indices), values.T))
    rows = np.arange(1, len(values) + 1)
    if not hints.features:
        return Table(source=file.source, columns=(label, *columns), rows=rows, header=True)
    labels = label if has_labels else None
    return Table(
        source=file.source, columns=columns, rows=rows, header=False, labels=labels, notes=notes
    )


def _indices(source: str, sparse: Any, features: tuple[str, ...]) -> tuple[range, tuple[str, ...]]:
    """The indices that are columns, for a model with these `features` if any, and notes on them."""
    first = 0 if (sparse.indices == 0).any() else 1
    highest = sparse.shape[1] - 1
    if not features:
        return range(first, highest + 1), ()

    # A model that was trained on such a file knows where it counts from.
    start = {"feature0": 0, "feature1": 1}.get(features[0], first)
    indices = range(start, start + len(features))
    if first < start or (first > start and highest == indices.stop):
        raise HwmadError(
            f"{source} counts its features from {first}, but the training file counted from "
            f"{start}: save the two in the same way"
        )
    notes = []
    if first > start:
        notes.append("No row has the index 0, but the indices count from 0, as in training.")
    if highest >= indices.stop:
        notes.append(f"Indices above {indices[-1]:,} are passed over, as training had none.")
    return indices, tuple(notes)
