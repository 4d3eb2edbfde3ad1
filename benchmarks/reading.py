"""reading.py FOLDER: time reading tables beside the bare library call, on FOLDER/data and on generated files.

"Read" ends with the columns in memory. "To codes" also fits the fields and encodes every row. Times are the least
wall-clock seconds of several runs.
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


def least(function, *arguments):
    return min(timeit.repeat(lambda: function(*arguments), number=1, repeat=5))


data = Path(sys.argv[1], "data")
with tempfile.TemporaryDirectory() as scratch:
    generate(Path(scratch))
    print("| file | bare call, ms | read, ms | ratio | to codes, ms |\n|---|---|---|---|---|")
    public = [data / "pendigits/train.csv", data / "adult/train.csv", data / "mnist.npz"]
    for path in [*public, *sorted(Path(scratch).iterdir())]:
        bare, read, coded = (
            least(BARE[path.suffix], path),
            least(read_table, path, Hints()),
            least(load_dataset, path),
        )
        name = path.relative_to(data if path in public else scratch)
        print(
            f"| {name} | {1e3 * bare:.0f} | {1e3 * read:.0f} | {read / bare:.2f} | {1e3 * coded:.0f} |",
            flush=True,
        )
