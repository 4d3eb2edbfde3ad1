"""Tables in Parquet files."""

from pathlib import Path

import numpy as np
from pyarrow.parquet import ParquetFile

from hwmad.data.columns import Table
from hwmad.data.limits import check_shape
from hwmad.data.readers.arrow import arrow_columns


def read_parquet(path: Path) -> Table:
    """Every column of the file at `path`, except for a pandas index."""
    with ParquetFile(path) as file:
        row_count = file.metadata.num_rows
        check_shape(path, row_count, file.metadata.num_columns)
        # pandas stores its index as a last column, which would be taken for the labels.
        pandas_metadata = file.schema_arrow.pandas_metadata or {}
        index_columns = pandas_metadata.get("index_columns", ())
        names = [name for name in file.schema_arrow.names if name not in index_columns]

    # Reading text as dictionaries stores each distinct text once. That option takes the columns'
    # names, so the file is opened a second time.
    arrays = ParquetFile(path, read_dictionary=names).read(names).columns
    columns = arrow_columns([name.strip() for name in names], arrays)
    return Table(source=str(path), columns=columns, rows=np.arange(1, row_count + 1), header=True)
