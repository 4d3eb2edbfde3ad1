"""Fields, cuts and the holdout."""

import itertools
import json
import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwmad import Field, HwmadError, TableOptions
from hwmad.data.cuts import default_cuts, roundest
from hwmad.data.dataset import load_dataset
from hwmad.data.encoding import Cut, Encoding
from hwmad.data.splits import stratified_split
from tests.networks import encodings
from tests.tables import HEADER, sample_rows, write

RANDOM = np.random.default_rng(0)


def one_column(values, **options):
    dataset = load_dataset((np.array(values)[:, None], np.arange(len(values)) % 2), **options)
    return dataset.fields[0], dataset.codes[:, 0]


def table(folder, *options, **columns):
    return load_dataset(
        write(folder, [list(columns), *zip(*columns.values(), strict=False)]), *options
    )


@pytest.mark.parametrize(
    ("values", "width", "signed", "missing", "codes"),
    [
        ([0, 1], 1, False, None, [0, 1]),
        ([-1, 1], 2, True, None, [-1, 1]),
        ([-128, 127], 8, True, None, [-128, 127]),
        ([0, 255, math.nan], 9, False, 511, [0, 255, 511]),
        ([0, 6, math.nan, math.inf], 3, False, 7, [0, 6, 7, 6]),
        ([0, 2**40], 41, False, None, [0, 2**40]),
    ],
)
def test_integers_keep_their_values(values, width, signed, missing, codes):
    field, found = one_column(values)
    assert field == Field("x0", width, signed, missing=missing)
    assert found.tolist() == codes
    assert found.itemsize * 8 < 2 * max(8, width)


@pytest.mark.parametrize(
    ("values", "most_bits"),
    [
        (RANDOM.normal(0, 1, 5000), 9),
        (RANDOM.normal(0, 1e-9, 5000), 9),
        (RANDOM.normal(0.9978, 0.002, 5000), 15),
        (RANDOM.lognormal(0, 3, 5000), 26),
        (np.append(RANDOM.normal(0, 1, 5000), 1e30), 13),
        (np.append(np.zeros(4500), RANDOM.exponential(3, 500)), 11),
    ],
    ids=["normal", "tiny", "offset", "heavy tail", "outlier", "mostly zero"],
)
def test_reals_are_resolved_in_few_bits(values, most_bits):
    field, codes = one_column(values)
    assert field.width <= most_bits
    assert np.unique(codes[values != 0], return_counts=True)[1].max() < 0.05 * np.count_nonzero(
        values
    )


@given(st.lists(st.floats(width=64), min_size=2, max_size=50))
def test_any_numbers_keep_their_order_and_stay_off_the_missing_code(values):
    field, codes = one_column(values)
    assert [code == field.missing for code in codes] == [math.isnan(value) for value in values]
    ordered = [
        code
        for _, code in sorted((v, c) for v, c in zip(values, codes.tolist(), strict=True) if v == v)
    ]
    assert ordered == sorted(ordered)
    assert all(field.lowest <= code <= field.highest for code in ordered)


def test_an_images_pixels_share_one_width():
    images = np.zeros((4, 2, 2), np.uint8)
    images[:, 1, 0] = 200
    dataset = load_dataset((images, [0, 1, 0, 1]))
    assert [field.width for field in dataset.fields] == [8] * 4
    assert dataset.codes.tolist() == [[0, 0, 200, 0]] * 4


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        ("patient_id", RANDOM.permutation(30) + 100, False),
        ("n", range(1, 31), False),
        ("who", [f"person {index}" for index in range(30)], False),
        ("nothing", [""] * 30, False),
        ("price", RANDOM.permutation(30) + 100, True),
        ("sorted grade", np.repeat([1, 2, 3], 10), True),
        ("sorted price", range(100, 190, 3), False),
        ("reading", np.cumsum(RANDOM.exponential(size=30))[::-1], False),
        ("time (s)", np.repeat([7, 8, 9, 10, 11], 6), False),
        ("stamp", np.repeat(1_700_000_000 + np.arange(5), 6), False),
        ("when", np.repeat([f"09:00:0{second}" for second in range(5)], 6), False),
        ("time", RANDOM.permutation(30) / 4, True),
        ("sensor_id", [1, 2, 3] * 10, True),
        ("acid", RANDOM.permutation(30), True),
    ],
)
def test_only_a_column_that_names_or_orders_rows_is_left_out(name, values, kept, tmp_path):
    dataset = table(tmp_path, **{name: values}, x=[1, 2] * 15, y=[0, 1] * 15)
    assert [field.name for field in dataset.fields] == [name, "x"][not kept :]
    assert any(f"{name!r}" in note and "left out" in note for note in dataset.notes) != kept


def test_categories_among_numbers(tmp_path):
    columns = {
        "doors": ["2", "4", "5more"] * 4,
        "zip": ["010", "9", "010"] * 4,
        "y": ["+1", "-1"] * 6,
    }
    dataset = table(tmp_path, TableOptions(categorical=("ZIP",)), **columns)
    assert [field.categories for field in dataset.fields] == [("2", "4", "5more"), ("9", "010")]
    assert dataset.classes == ("-1", "+1")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["10", "9", "1.0", "1"], ("1", "9", "10")),
        (["01", "1.50", "None", "-"], ("01", "1.50", "-", "None")),
        (["good"] * 20 + ["Good", "bad"], ("bad", "good")),
        (["a"] * 20 + ["A"], ("A", "a")),
        (["yes", "no", "?", ""], ("no", "yes")),
    ],
)
def test_labels_keep_their_spelling(labels, classes, tmp_path):
    assert table(tmp_path, x=[1, 2] * 20, y=labels).classes == classes


@pytest.mark.parametrize("target", ["site", " SITE", 1, "1", "first", "-5"])
def test_a_target_by_name_or_position(target, tmp_path):
    dataset = load_dataset(
        write(tmp_path, [HEADER, *sample_rows()]), TableOptions(target, ignore=("count", 2))
    )
    assert (dataset.target, [field.name for field in dataset.fields]) == (
        "site",
        ["offset", "label"],
    )


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (
            RANDOM.normal(size=100),
            TableOptions(),
            "'y' of .* is continuous: it has 100 different numbers",
        ),
        (RANDOM.permutation(100) * 7, TableOptions(), "is continuous"),
        (
            [f"row {index}" for index in range(100)],
            TableOptions(),
            "so it names rows. Name the column",
        ),
        (["same"] * 100, TableOptions(), "only one class, 'same'"),
        (
            [0, 1] * 50,
            TableOptions("z"),
            "no column 'z'. Give a position from 1 to 2, or one of 'x', 'y'",
        ),
        ([0, 1] * 50, TableOptions(ignore=("x",)), "no column to learn from"),
    ],
)
def test_a_target_that_cannot_be_learned(labels, options, message, tmp_path):
    with pytest.raises(HwmadError, match=message):
        table(tmp_path, options, x=[1, 2] * 50, y=labels)


def test_pinned_fields_set_the_layout(tmp_path):
    fields = [
        {"name": "ADC", "width": 12, "signed": True, "exponent": -2},
        {"name": "mode", "width": 1, "categories": ["run", "idle"]},
    ]
    path = write(tmp_path, "mode,spare,adc,y\nidle,1,-0.3,a\nrun,2,9999,b\n")
    dataset = load_dataset(path, fields=write(tmp_path, json.dumps(fields), "fields.json"))
    assert dataset.codes.tolist() == [[-2, 1], [2047, 0]]
    assert dataset.notes == (
        "Left out, having no pinned field: 'spare'.",
        "Values out of range, and saturated: 1 (1 in 'ADC').",
    )
    assert one_column([1, 2], fields=[Field("*", 12, signed=True)])[0] == Field(
        "x0", 12, signed=True
    )


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"name": "x", "width": 0}, "give a width from 1 to 53"),
        ({"name": "x", "width": 4, "singed": True}, "unknown key 'singed'"),
        ({"name": "x", "width": "4"}, "Expected `int`, got `str`"),
        ({"name": "x", "width": 4, "missing": 3}, "it must be 0 or 15"),
        ({"name": "x", "width": 1, "categories": ["1", "2", "3"]}, "too many for 1 bits"),
        (
            {"name": "x", "width": 1, "categories": ["1", "3"]},
            "data row 2, column 'x': '2' is not one of",
        ),
        ({"name": "z", "width": 4}, "no column for the field 'z'"),
    ],
)
def test_a_bad_pinned_field(field, message, tmp_path):
    with pytest.raises(HwmadError, match=re.escape(message)):
        load_dataset(
            write(tmp_path, "x,y\n1,a\n2,b\n"),
            fields=write(tmp_path, json.dumps([field]), "fields.json"),
        )


def test_the_holdout_is_stratified_and_fits_nothing():
    labels = np.repeat([0, 1, 2], [80, 20, 1])
    kept, held = stratified_split(labels, 0.25, seed=3)
    assert np.bincount(labels[held], minlength=3).tolist() == [20, 5, 0]
    assert sorted([*kept, *held]) == list(range(101))
    x = np.where(np.isin(np.arange(101), held), 1000, 3)[:, None]
    dataset = load_dataset((x, labels), holdout=0.25, seed=3)
    assert (dataset.fields[0].width, set(dataset.held_codes.ravel())) == (2, {3})


def test_a_holdout_past_the_whole_is_refused():
    with pytest.raises(HwmadError, match="a share from 0 to below 1"):
        one_column([1, 2], holdout=20)


def test_a_truth_table_keeps_every_row():
    x = np.array(list(itertools.product((0, 1), repeat=6)))
    assert len(load_dataset((x, x.sum(axis=1) % 2), holdout=None).held_labels) == 0
    assert len(load_dataset((x[:, :5], x.sum(axis=1) % 2), holdout=None).held_labels) == 12


def test_default_cuts():
    fields = [
        Field("even", 10),
        Field("gaps", 4, missing=15),
        Field("kind", 2, categories=("a", "b")),
        Field("same", 3),
    ]
    rows = np.arange(1024)
    cuts = default_cuts(
        fields,
        np.column_stack([rows, np.resize([1, 9, 15], 1024), rows % 2, rows * 0]),
        per_field=3,
    )
    thermometer = [Cut(0, ">=", code) for code in (256, 512, 768)]
    assert list(cuts) == [*thermometer, Cut(1, ">=", 8), Cut(1, "==", 15), Cut(2, "==", 0)]


def test_a_common_value_does_not_use_up_the_cuts():
    codes = np.append(np.zeros(9000, int), np.arange(1, 1001))[:, None]
    assert len(default_cuts([Field("gain", 10)], codes, per_field=6)) == 6


@given(st.integers(-300, 300), st.integers(0, 100))
def test_the_roundest_code(low, span):
    assert roundest(low, low + span) == max(
        range(low, low + span + 1), key=lambda code: code & -code or math.inf
    )


def test_packing():
    assert Encoding((Field("a", 4, signed=True), Field("b", 4, signed=True)), ()).pack(
        np.array([[-1, 0]])
    ) == [0x0F]
    for width in (9, 65):
        assert Encoding.of_bits(width).pack(np.eye(width, dtype=np.uint8)) == [
            1 << bit for bit in range(width)
        ]


@given(encodings(), st.integers(0, 2**260))
def test_every_word_unpacks_and_packs_again(encoding, word):
    encoding = Encoding(encoding.fields * 4, ())
    word %= 1 << encoding.width
    assert encoding.pack(encoding.unpack([word])) == [word]
