"""Run rows through a model's fields: to labels, or to the words that the core takes."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.model.file import ModelSource, as_model
from hwmad.model.model import Model
from hwmad.model.rows import load_rows
from hwmad.model.streams import load_windows, window_scores


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """The result of `predict`.

    Attributes
    ----------
    labels
        Each row's class name. For a model with no classes, a string of 0 and 1, unit 0 first.
    out_of_range
        By field name, how many numbers lay outside the field, and were saturated.
    unseen
        By field name, how many values were categories that training never saw.
    notes
        Sentences for the user, on those values and on any rows that were left out.
    files, starts
        For a scanning model, a row is a window. These are each one's file, and how many samples
        of that file come before it. For any other model they are None.
    scores
        If asked for, the numbers that a core with `scores` gives, of shape (rows, output units):
        the last layer's sums, or a scanning model's totals. They are integers, unless the model
        has only real weights.
    score_names
        With `scores`, the class of each or, for a model with no classes, the unit's index.
    """

    labels: list[str]
    out_of_range: dict[str, int]
    unseen: dict[str, int]
    notes: tuple[str, ...]
    files: list[str] | None = None
    starts: list[int] | None = None
    scores: NDArray[Any] | None = None
    score_names: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Words:
    """The result of `encode`.

    Attributes
    ----------
    words
        Each row's input word, which is the value of the core's port `x`. For a scanning model
        there is one for each sample, window after window.
    width
        The number of bits in a word.
    out_of_range
        By field name, how many numbers lay outside the field, and were saturated.
    unseen
        By field name, how many values were categories that training never saw.
    notes
        Sentences for the user, on those values and on any rows that were left out.
    """

    words: list[int]
    width: int
    out_of_range: dict[str, int]
    unseen: dict[str, int]
    notes: tuple[str, ...]

    @property
    def hex(self) -> list[str]:
        """The words in hexadecimal, all of one length, as Verilog's `$readmemh` reads them."""
        digits = ceil_div(self.width, 4)
        return [f"{word:0{digits}x}" for word in self.words]


def predict(
    model: ModelSource,
    data: DataSource,
    *,
    scores: bool = False,
    table: TableOptions = TableOptions(),
) -> Predictions:
    """Label each row of a table, or each window of a stream, exactly as the hardware would.

    Parameters
    ----------
    model
        A model, or the path of its file.
    data
        A file, a folder of tables, "-" for standard input, an array or a DataFrame. Columns
        match the model's fields by name, or by position if either has no names. Of an .npz file,
        `x_test` is read. A scanning model also takes a WAV file, or a folder of recordings.
    scores
        Whether to give each row's scores too.
    table
        How to read the table.

    Returns
    -------
    A label for each row, and counts of the values that the fields could not hold.

    Raises
    ------
    HwmadError
        If a file cannot be read, a column is absent, or a cell cannot be encoded.
    """
    model = as_model(model)
    score_names = _score_names(model) if scores else None
    if model.scan:
        scanned = load_windows(model, data, table)
        files, starts = scanned.origins()
        totals = window_scores(model, scanned.windows)
        return Predictions(
            labels=model.labels(totals.argmax(axis=1)),
            out_of_range=scanned.out_of_range,
            unseen=scanned.unseen,
            notes=scanned.notes,
            files=files,
            starts=starts,
            scores=totals if scores else None,
            score_names=score_names,
        )

    rows = load_rows(model, data, table)
    return Predictions(
        labels=model.labels(model.decide(rows.codes)),
        out_of_range=rows.out_of_range,
        unseen=rows.unseen,
        notes=rows.notes,
        scores=model.scores(rows.codes) if scores else None,
        score_names=score_names,
    )


def _score_names(model: Model) -> tuple[str, ...]:
    if not model.classes:
        return tuple(str(unit) for unit in range(model.network.shape[-1]))
    # A lone sign unit gives the second class where its sum is 0 or more.
    return model.classes if model.network.readout == "argmax" else model.classes[1:]


def encode(model: ModelSource, data: DataSource, *, table: TableOptions = TableOptions()) -> Words:
    """Scale, saturate and pack each row of a table into the word that the core takes.

    Parameters
    ----------
    model
        A model, or the path of its file.
    data
        The rows, in any form that `predict` takes.
    table
        How to read the table.

    Returns
    -------
    A word for each row, and counts of the values that the fields could not hold.

    Raises
    ------
    HwmadError
        If a file cannot be read, a column is absent, or a cell cannot be encoded.
    """
    model = as_model(model)
    rows = load_rows(model, data, table)
    return Words(
        words=model.encoding.pack(rows.codes.reshape(-1, len(model.encoding.fields))),
        width=model.encoding.width,
        out_of_range=rows.out_of_range,
        unseen=rows.unseen,
        notes=rows.notes,
    )
