"""No row is left out in silence, and a model's labels line up with the rows that it was given."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwmad
from hwmad import Field, HwmadError, Model
from hwmad.data.dataset import load_dataset
from hwmad.data.encoding import Cut, Encoding
from tests.networks import model_of
from tests.tables import HEADER, as_text, sample_rows, write

WORDS = ["sum", "Total", "max", "mm", "kg", "# 1", "red", "5more", "2", "Weekly export"]
FIELDS = st.sampled_from(
    [
        {"width": 4},
        {"width": 4, "missing": 15},
        {"width": 3, "categories": tuple(WORDS[:5])},
        {"width": 3, "categories": tuple(WORDS[4:9]), "missing": 7},
    ]
)


def reader(fields, *, named=True):
    names = tuple(
        f"f{index}" if named else f"column{index + 1}" for index in range(len(fields) + 1)
    )
    encoding = Encoding(
        tuple(Field(name, **field) for name, field in zip(names, fields, strict=False)),
        (Cut(0, ">=", 2),),
    )
    return Model(
        encoding, ("low", "high"), model_of(([[1]], [0])).integer, target=names[-1], columns=names
    )


def cells_of(field):
    """Any cell that the field can take."""
    if "categories" in field:
        return st.sampled_from([*field["categories"], *WORDS, ""])
    return st.sampled_from(
        ["0", "1", "2", "3", "4", "9", *(["", "-", "?", "NA"] if "missing" in field else [])]
    )


@st.composite
def readable_tables(draw):
    fields = draw(st.lists(FIELDS, min_size=1, max_size=5))
    rows = draw(st.lists(st.tuples(*map(cells_of, fields)).filter(any), min_size=1, max_size=14))
    return fields, [list(row) for row in rows]


@settings(max_examples=1500)
@given(readable_tables(), st.booleans(), st.booleans(), st.sampled_from(",;\t"))
def test_predict_gives_a_label_for_each_row_of_values_or_refuses(
    tmp_path_factory, table, named, headed, separator
):
    (fields, rows), folder = table, tmp_path_factory.getbasetemp()
    model = reader(fields, named=named)
    text = as_text([model.columns[:-1]] * headed + rows, separator)
    try:
        labels = hwmad.predict(model, write(folder, text)).labels
    except HwmadError as error:
        assert re.search(r"may be|lacks the model's|by position|data row \d", str(error))
        return
    assert len(labels) == len(rows)
    assert (
        labels
        == hwmad.predict(model, ([[cell or None for cell in row] for row in rows], None)).labels
    )


OPERATIONS = [{"width": 2, "categories": ("max", "min", "sum")}, *[{"width": 4, "missing": 15}] * 3]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("f0,f1,f2,f3\nmax,1,1,1\nmin,1,1,1\nsum,1,1,1\n", "low low high"),
        ("f0,f1,f2,f3\nsum,-,-,-\nmax,1,1,1\nmin,1,1,1\nmax,1,1,1\n", "high low low low"),
        ("sum,,,\nmax,1,1,1\nmin,1,1,1\nmin,1,1,1\n", "high low low low"),
    ],
    ids=["like a total", "like units", "like a title"],
)
def test_a_row_that_the_model_knows_gets_its_label(text, labels, tmp_path):
    assert hwmad.predict(reader(OPERATIONS), write(tmp_path, text)).labels == labels.split()


@pytest.mark.parametrize(
    ("fields", "text", "message"),
    [
        (
            OPERATIONS,
            "f0,f1,f2,f3\nmax,1,1,1\nmin,1,1,1\nTotal,2,2,2\n",
            "data row 3 ('Total,2,2,2') may be a row of",
        ),
        (
            OPERATIONS,
            "Export,,,\nmax,1,1,1\nmin,1,1,1\nmin,1,1,1\n",
            "the row 'Export' may be a title",
        ),
        (
            OPERATIONS[:1] * 2,
            "pink,huge\nmax,min\nmin,min\n",
            "the row 'pink,huge' may be the header",
        ),
    ],
)
def test_a_row_with_two_readings_is_named(fields, text, message, tmp_path):
    with pytest.raises(HwmadError, match=re.escape(message)):
        hwmad.predict(reader(fields), write(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "labels"),
    [("f0,f1\n1,2\n,\n,?\n1,2\n", "low high high low"), ("f0\n1\n\n1\n\n\n", "low high low")],
)
def test_empty_cells_are_a_row_for_a_model_with_codes_for_them(text, labels, tmp_path):
    model = reader([{"width": 4, "missing": 15}] * text.partition("\n")[0].count("f"))
    assert hwmad.predict(model, write(tmp_path, text)).labels == labels.split()


def test_a_missing_value_beside_an_empty_cell_is_no_empty_row(tmp_path):
    with pytest.raises(HwmadError, match="data row 2, column 'f0': the value is missing"):
        hwmad.predict(reader([{"width": 4}] * 2), write(tmp_path, "f0,f1\n1,2\n,?\n1,2\n"))


def test_each_row_that_is_left_out_is_named(tmp_path):
    rows = sample_rows()
    table = [
        ["Weekly export"],
        HEADER,
        ["-", "°C", "-", "mm", "-"],
        *rows[:9],
        [""] * 5,
        ["# pause"],
        *rows[9:],
    ]
    dataset = load_dataset(write(tmp_path, [*table, ["Total", "800", "1000", "3", ""]]))
    assert len(dataset.labels) == len(rows)
    assert dataset.notes == (
        "Left out, as a title: 'Weekly export'.",
        "Left out, as a row of units: '-,°C,-,mm,-'.",
        "Left out, as comments: 1, first '# pause'.",
        "Rows of empty cells, left out: 1, first data row 10.",
        "Left out, as a row of totals: data row 42 ('Total,800,1000,3').",
    )


def test_a_header_that_is_only_a_guess_is_named(tmp_path):
    notes = load_dataset(write(tmp_path, "0,1,2\n" + "0.5,0.25,a\n1.5,3.5,b\n" * 6)).notes
    assert notes == ("The row '0,1,2' is taken as the header. If it is data, give --no-header.",)
