"""Time the reading of tables beside the bare library call, on public and generated files.

    python benchmarks/reading.py FOLDER

"Read" ends with the columns in memory. "To codes" also fits the fields and encodes every row.
Times are on the clock, and are the least of five runs.
"""

import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import xlsxwriter
from common import print_header, print_row
from python_calamine import CalamineWorkbook

from hwmad.data.columns import Hints
from hwmad.data.dataset import load_dataset
from hwmad.data.readers.table import read_table

BARE = {
    ".csv": pa.csv.read_csv,
    ".gz": pa.csv.read_csv,
    ".parquet": pa.parquet.read_table,
    ".xlsx": lambda path: (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    ),
    ".npz": lambda path: [np.load(path)[name] for name in ("x_train", "y_train")],
}


def generate(folder):
    x = np.random.default_rng(0).normal(size=(50, 200_000)).round(5)
    table = pa.table(
        {**{f"x{index}": column for index, column in enumerate(x)}, "label": (x[0] > 0).astype(int)}
    )
    pa.csv.write_csv(table, folder / "200k-by-50.csv")
    pa.parquet.write_table(table, folder / "200k-by-50.parquet")
    with pa.output_stream(folder / "20k-by-50.csv.gz") as stream:
        pa.csv.write_csv(table[:20_000], stream)
    with xlsxwriter.Workbook(folder / "5k-by-50.xlsx") as book:
        sheet = book.add_worksheet()
        for index, name in enumerate(table.column_names):
            sheet.write_column(0, index, [name, *table[name][:5_000].to_pylist()])


def milliseconds(function, *arguments):
    return 1000 * min(timeit.repeat(lambda: function(*arguments), number=1, repeat=5))


def compare(folder, name):
    path = folder / name
    bare = milliseconds(BARE[path.suffix], path)
    read = milliseconds(read_table, path, Hints())
    coded = milliseconds(load_dataset, path)
    print_row(name, round(bare), round(read), f"{read / bare:.2f}", round(coded))


def main(folder):
    print_header("file", "bare call, ms", "read, ms", "ratio", "to codes, ms")
    for name in ("pendigits/train.csv", "adult/train.csv", "mnist.npz"):
        compare(folder / "data", name)
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch))
        for path in sorted(Path(scratch).iterdir()):
            compare(path.parent, path.name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
