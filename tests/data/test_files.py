"""A table gives the same codes however it was saved, or else a message that names the cause."""

import csv
import gzip
import io
import re
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from hwmad import HwmadError, TableOptions
from hwmad.data import limits
from hwmad.data.dataset import load_dataset
from tests.tables import HEADER, HOSTILE, as_text, sample_rows, write

ROWS = sample_rows()
TABLE = [HEADER, *ROWS]
CLEAN = as_text(TABLE)


def essence(dataset):
    return (
        dataset.fields,
        dataset.classes,
        dataset.target,
        dataset.codes.tolist(),
        dataset.labels.tolist(),
    )


def missing_as(spelling):
    return [[cell or spelling for cell in row] for row in TABLE]


def workbook(rows, notes_first=False):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"strings_to_numbers": True}) as book:
        if notes_first:
            book.add_worksheet().write_row(0, 0, ["Exported by", "someone"])
        sheet = book.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index + 1, 1, row)
    return content.getvalue()


def frame():
    return pd.read_csv(io.StringIO(CLEAN))


SAVED_AS = {
    "tabs.tsv": as_text(TABLE, "\t"),
    "decimal commas.csv": as_text(TABLE, ";").replace(".", ","),
    "decimal commas.txt": as_text(TABLE, "\t").replace(".", ","),
    "quoted decimal commas.csv": as_text(
        [[cell.replace(".", ",") for cell in row] for row in TABLE]
    ),
    "spaces.txt": "".join(
        " " + "   ".join(f'"{c}"' if " " in c else c for c in row) + "\n" for row in missing_as("?")
    ),
    "quoted.csv": as_text(TABLE, quoting=csv.QUOTE_ALL),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf-16.csv": CLEAN.encode("utf-16"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac.csv": CLEAN.replace("\n", "\r"),
    "padded.csv": CLEAN.replace(",", " , "),
    "title.csv": "Weekly export, draft\n\n" + CLEAN,
    "title cells.csv": "Weekly export,,,,\nExported:,2024,,,\n,,,,\n" + CLEAN,
    "comments.csv": "# made by a logger\n# rate: 5\n" + CLEAN + "# end\n",
    "sep line.csv": "sep=;\n" + as_text(TABLE, ";"),
    "empty rows.csv": [*TABLE[:9], [], [""] * 5, [" "], *TABLE[9:], [], [""] * 5],
    "trailing separator.csv": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows.csv": [HEADER, *([*row, ""] for row in ROWS)],
    "stray semicolons.txt": CLEAN.replace("good\n", "good;\n"),
    "header again.csv": [*TABLE[:9], HEADER, *TABLE[9:]],
    "units.csv": [HEADER, ["-", "°C", "-", "mm", "-"], *ROWS],
    "total.csv": [*TABLE, ["Total", "800", "1000", "3", "40"]],
    "no final newline.csv": CLEAN.rstrip(),
    **{
        f"missing {index}.csv": missing_as(word)
        for index, word in enumerate(["?", "NA", "n/a", "NaN", "null", " -"])
    },
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "sheet.xlsx": workbook([["Weekly export"], [], *TABLE]),
    "second sheet.XLSX": workbook(TABLE, notes_first=True),
    "columns.parquet": frame().set_axis(np.arange(40)[::-1] ** 2).to_parquet(),
    "pandas index.csv": frame().set_axis(np.arange(40)[::-1] ** 2).to_csv(),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return essence(load_dataset(write(tmp_path_factory.mktemp("clean"), CLEAN)))


def test_the_codes_are_the_files_values(clean):
    (site, temperature, _, offset), classes, _, codes, labels = clean
    for row, row_codes, label in zip(ROWS, codes, labels, strict=True):
        wanted = float(row[1]) // 2**temperature.exponent if row[1] else temperature.missing
        assert row_codes == [
            site.categories.index(row[0]),
            wanted,
            int(row[2]),
            float(row[3]) // 2**offset.exponent,
        ]
        assert classes[label] == row[4]


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_way_of_saving_gives_the_same(name, clean, tmp_path):
    assert essence(load_dataset(write(tmp_path, SAVED_AS[name], name))) == clean


def test_standard_input_and_data_frames_give_the_same(clean, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert essence(load_dataset("-")) == clean
    assert essence(load_dataset(frame())) == clean
    assert essence(load_dataset((frame().iloc[:, :-1].convert_dtypes(), frame()["label"]))) == clean


def test_what_the_first_lines_do_not_show_is_still_read(tmp_path):
    plain_rows = "12345,plain text,yes\n7,plain text,no\n" * 30_000
    text = "x,kind,label\n" + plain_rows + " n/a ,café,no\n"
    dataset = load_dataset(write(tmp_path, text.encode("cp1252")))
    x, kind = dataset.fields
    assert dataset.codes[-2:].tolist() == [[7, 1], [x.missing, 0]]
    assert kind.categories == ("café", "plain text")


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("0,0,no\n0,1,yes\n1,0,yes\n1,1,yes\n", ("column1", "column2", "column3"), 4),
        ("a,b,y\n0,0,0\n0,1,1\n", ("a", "b", "y"), 2),
        ("red,big,no\nred,small,yes\nblue,big,no\n", ("column1", "column2", "column3"), 3),
        ("colour,size,y\nred,small,yes\nblue,big,no\n", ("colour", "size", "y"), 2),
        ("0,1,2\n" + "0.5,0.25,a\n1.5,3.5,b\n" * 6, ("0", "1", "2"), 12),
        (
            "400,410,425,430,y\n" + "1,2,3,4,a\n4,3,2,1,b\n" * 6,
            ("400", "410", "425", "430", "y"),
            12,
        ),
        ("0,1,2\n" + "0,1,2\n1,0,0\n" * 6, ("column1", "column2", "column3"), 13),
        (
            "x y\n" + "".join(f"r{row} {row % 3} {row % 2}\n" for row in range(12)),
            ("column1", "x", "y"),
            12,
        ),
    ],
)
def test_a_header_is_told_from_data(text, names, rows, tmp_path):
    dataset = load_dataset(write(tmp_path, text))
    assert (dataset.columns, len(dataset.labels)) == (names, rows)


def test_the_user_can_settle_the_header(tmp_path):
    path = write(tmp_path, "7,3\n1,0\n2,1\n")
    assert load_dataset(path, TableOptions(header=True)).columns == ("7", "3")
    assert load_dataset(path, TableOptions(header=False)).classes == ("0", "1", "3")


def test_hostile_names_stay_text(tmp_path):
    dataset = load_dataset(
        write(tmp_path, [HOSTILE, *([1, 2, 3, 4, 5, name] for name in HOSTILE * 2)])
    )
    assert dataset.columns == tuple(HOSTILE)
    assert [dataset.classes[label] for label in dataset.labels] == HOSTILE * 2


def changed(row, column, text):
    return [
        HEADER,
        *ROWS[: row - 1],
        [*ROWS[row - 1][:column], text, *ROWS[row - 1][column + 1 :]],
        *ROWS[row:],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ([HEADER], "has no rows of data"),
        (bytes(range(256)), "is not text"),
        (
            [*TABLE[:3], ROWS[2][:4], *ROWS[3:]],
            "data row 3 (line 4) has 4 cells, but the header has 5",
        ),
        ([*TABLE, [*ROWS[0], "x"]], "data row 41 (line 42) has 6 cells"),
        ([[*ROWS[0], "7"], *ROWS[1:]], "line 1 has 6 cells where the rows have 5"),
        ([[*HEADER, "Start", "Increment"], *ROWS], "line 1 has 7 cells where the rows have 5"),
        (
            [HEADER[:3], *([1, 2, 3, 4, 5] for _ in ROWS)],
            "line 1 has 3 cells where the rows have 5",
        ),
        (changed(7, 2, "seven"), "data row 7, column 'count': 'seven' is not a plain number"),
        (changed(1, 2, "1,234"), "data row 1, column 'count': '1,234' is not a plain number"),
        (
            [HEADER, *([row[0], row[1] + " kg", *row[2:]] for row in ROWS)],
            "kg' is not a plain number",
        ),
        (
            as_text(changed(30, 4, "@good")).replace("@", '"'),
            "data row 30, column 'label': a quote is never closed",
        ),
        ([["a", "a", "y"], [1, 2, 3]], "two columns named 'a'"),
        (gzip.compress(CLEAN.encode())[:-30], "as a table: Truncated"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_fault_is_named(content, message, tmp_path):
    with pytest.raises(HwmadError, match=re.escape(message)):
        load_dataset(write(tmp_path, content))


@pytest.mark.parametrize("name", ["t.csv", "t.npz", "t.xlsx", "t.parquet"])
def test_a_wrong_path_is_named(name, tmp_path):
    with pytest.raises(HwmadError, match=f"{name}: there is no such file"):
        load_dataset(tmp_path / name)
    (tmp_path / name).mkdir()
    with pytest.raises(HwmadError, match="it is a folder"):
        load_dataset(tmp_path / name)


def test_limits_are_met_before_anything_is_unpacked(tmp_path):
    with pytest.raises(HwmadError, match="more than 20,000 columns"):
        load_dataset(write(tmp_path, ("1," * limits.MAX_COLUMNS + "1\n") * 2))
    with pytest.raises(HwmadError, match="more than 20,000,000 rows"):
        load_dataset(write(tmp_path, gzip.compress(b"0,1\n" * 1_000_000) * 2_000))
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": (10**9, 10**4)}
    )
    with zipfile.ZipFile(tmp_path / "claims.npz", "w") as archive:
        archive.writestr("x_train.npy", header.getvalue())
    with pytest.raises(HwmadError, match="more than 250,000,000 values"):
        load_dataset(tmp_path / "claims.npz")


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "objects.npz", x_train=np.array([[{}]]), y_train=[0])
    with pytest.raises(HwmadError, match="Object arrays cannot be loaded"):
        load_dataset(tmp_path / "objects.npz")


def arrays():
    content = io.BytesIO()
    np.savez(content, x_train=np.arange(40).reshape(10, 2, 2), y_train=np.arange(10) % 2)
    return content.getvalue()


CHECKSUMMED = {
    "t.npz": arrays(),
    "t.xlsx": SAVED_AS["sheet.xlsx"],
    "t.gz": SAVED_AS["packed.csv.gz"],
}


@pytest.mark.parametrize("name", [*CHECKSUMMED, "t.csv", "t.parquet"])
@given(
    st.floats(0, 1),
    st.integers(0, 30),
    st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b"e999"]),
)
def test_damage_gives_a_message_or_the_rows(name, tmp_path, where, removed, added):
    whole = (CHECKSUMMED | {"t.csv": CLEAN.encode(), "t.parquet": SAVED_AS["columns.parquet"]})[
        name
    ]
    start = int(where * len(whole))
    try:
        dataset = load_dataset(
            write(tmp_path, whole[:start] + added + whole[start + removed :], name)
        )
    except HwmadError as error:
        assert "\n" not in str(error)
        return
    if name in CHECKSUMMED:
        assert essence(dataset) == essence(load_dataset(write(tmp_path, whole, name)))
    else:
        assert len(dataset.labels) >= len(ROWS) - 2


def test_line_breaks_in_cells_across_the_readers_blocks(tmp_path):
    remark = "a, b\n" + "x" * 1000 + "\n1,ends"
    dataset = load_dataset(
        write(
            tmp_path, [["remark", "x", "y"], *([remark, row % 3, row % 2] for row in range(3000))]
        )
    )
    assert (dataset.fields[0].categories, dataset.labels.tolist()) == ((remark,), [0, 1] * 1500)
