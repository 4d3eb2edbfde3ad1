"""Tables in Weka's ARFF files, and the `@` headers that KEEL and sktime took from those."""

import io
import re
from dataclasses import replace

import numpy as np

from hwmad.data.columns import Column, Table
from hwmad.data.limits import check_shape
from hwmad.data.readers.arrays import column_of_cells
from hwmad.data.readers.text import TextFile
from hwmad.errors import HwmadError

_DATA_LINE = re.compile(r"(?im)^@data[ \t]*$")
_STARTS_WITH_AT = re.compile(r"(\s|[%#][^\r\n]*+)*+@")
_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))""")


def has_at_header(start: str) -> bool:
    """Whether the `start` of a file has lines that begin with `@`, down to `@data`."""
    return bool(_STARTS_WITH_AT.match(start) and _DATA_LINE.search(start.replace("\r", "\n")))


def without_at_header(text: str) -> tuple[str, bool]:
    """The `text` of a KEEL or sktime file as CSV, and whether that has a header.

    Every row stays on its line, so that messages can name it.
    """
    heading, rows = _DATA_LINE.split(text, maxsplit=1)
    blank_lines = "\n" * (text.count("\n") - rows.count("\n"))
    if names := _attribute_names(heading):
        return blank_lines + ",".join(f'"{name}"' for name in names) + rows, True
    # sktime puts a colon between channels, and before the label.
    return blank_lines + rows.replace(":", ","), False


def _attribute_names(text: str) -> list[str]:
    return ["".join(spellings) for spellings in _ATTRIBUTE.findall(text)]


def read_arff(file: TextFile) -> Table:
    """The table in an ARFF `file`."""
    from scipy.io import arff  # It is slow to import.

    text = file.text(columns=len(_attribute_names(file.start)))
    names = _attribute_names(text)
    check_shape(file.source, 0, len(names))
    if re.search(r"(?m)^\s*\{|(?i:^\s*@attribute\s.*\s(string|relational)\s*$)", text):
        raise HwmadError(
            f"{file.source} has sparse rows, or a string or relational attribute, which hwmad "
            "does not read from ARFF: save it as CSV"
        )

    heading, body = _DATA_LINE.split(text, maxsplit=1)
    _check_rows(file.source, body, heading.count("\n") + 1, len(names))

    # SciPy guesses the quotes and the padding from the first row alone, so it gets one with both.
    quote = '"' if body.count('"') > body.count("'") else "'"
    first_row = (", " if "," in body else "\t").join([f"{quote}?{quote}"] * len(names))
    text = f"{heading}@data\n{first_row}{body}"
    # It holds categories as ASCII, so other characters travel as escapes such as \xe9.
    escaped = text.replace("\\", r"\x5c").encode("ascii", "backslashreplace").decode()
    rows, meta = arff.loadarff(io.StringIO(escaped))
    rows = rows[1:]
    return Table(
        source=file.source,
        columns=tuple(
            _unescaped(column_of_cells(name, rows[key]))
            for name, key in zip(names, meta.names(), strict=True)
        ),
        rows=np.arange(1, len(rows) + 1),
        header=True,
    )


def _check_rows(source: str, body: str, first_line: int, width: int) -> None:
    """Refuse a row that has not `width` cells. SciPy would pass over any more in silence."""
    for number, line in enumerate(body.split("\n"), first_line):
        cells = line.count(",") + 1
        if cells not in (1, width) and not re.search("['\"%]", line):
            raise HwmadError(
                f"{source}, line {number} has {cells} cells, but there are {width} attributes: "
                "mend or remove it"
            )


def _unescaped(column: Column) -> Column:
    if column.texts is None:
        return column
    return replace(column, texts=[text.encode().decode("unicode_escape") for text in column.texts])
