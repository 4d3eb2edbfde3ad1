"""What cells and columns mean: the target, the spellings of a word, and the marks in a number."""

import numpy as np
import pandas as pd
import pytest

import hwmad
from hwmad import Field, HwmadError, TableOptions
from hwmad.data.dataset import load_dataset
from hwmad.model.rows import load_rows
from tests.tables import untrained, write


def table(folder, **columns):
    return write(folder, [list(columns), *zip(*columns.values(), strict=False)])


TWO, MANY = ["a", "b"] * 15, np.random.default_rng(0).permutation(30) // 2


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"Label": TWO, "hours": MANY, "age": MANY}, "Label"),
        ({"class": TWO, "hours": MANY, "habitat": TWO}, "class"),
        ({"hours": MANY, "target": TWO, "fold": TWO}, "target"),
        ({"hours": MANY, "class": TWO, "age": MANY}, "class"),
        ({"hours": MANY, "classic": TWO, "kind": TWO}, "kind"),
        ({"hours": MANY, "class": TWO, "survived": TWO}, None),
        ({"class": TWO, "hours": MANY, "label": TWO}, None),
        ({"label": TWO, "hours": MANY, "y": TWO}, None),
    ],
)
def test_a_column_named_like_a_target_is_the_target_or_the_user_is_asked(columns, target, tmp_path):
    if target is None:
        with pytest.raises(HwmadError, match="may hold the labels: name one with --target"):
            load_dataset(table(tmp_path, **columns))
    else:
        assert load_dataset(table(tmp_path, **columns)).target == target


def test_a_declared_class_or_category_may_be_spelled_like_a_missing_value(tmp_path):
    path = table(tmp_path, zone=["NA", "null", "", "?"] * 3, region=["NA", "EU", "NA", ""] * 3)
    model = untrained(path, TableOptions(categorical=("region", "zone")))
    assert (model.classes, model.encoding.fields[0].categories) == (("EU", "NA"), ("NA", "null"))
    rows = load_rows(model, path, labelled=True)
    assert (rows.labels.tolist(), rows.codes.ravel().tolist()) == ([1, 0, 1] * 3, [0, 1, 2] * 3)


def test_long_ids_are_not_their_neighbours(tmp_path):
    ids = [2**53, 2**53 + 4, 2**60]
    model = untrained(table(tmp_path, part=ids, y="aba"), TableOptions(categorical=("part",)))
    asked = [2**53 + 1, 2**53 + 4, 2**60 + 1]
    frame = pd.DataFrame({"part": pd.array([*asked, None], "Int64")})
    frame.to_parquet(tmp_path / "ids.parquet")
    for source in (table(tmp_path, part=[*asked, "?"]), frame, tmp_path / "ids.parquet"):
        assert load_rows(model, source).codes.ravel().tolist() == [3, 1, 3, 3]


def test_letter_case_is_merged_alike_in_training_and_prediction_and_the_user_is_told(tmp_path):
    path = table(
        tmp_path,
        colour=["red", "Red", "red", "blue"] * 3,
        y=["Yes", "no", "yes", "No", "yes", "no"] * 2,
    )
    dataset = load_dataset(path)
    assert (dataset.fields[0].categories, dataset.classes) == (("blue", "red"), ("no", "yes"))
    assert dataset.notes[1:] == (
        "Other spellings in 'y' are taken as one: 'No' as 'no', 'Yes' as 'yes'.",
        "Other spellings in 'colour' are taken as one: 'Red' as 'red'.",
    )
    rows = load_rows(untrained(path), path)
    assert (rows.codes.tolist(), set(rows.notes)) == (
        dataset.codes.tolist(),
        set(dataset.notes[1:]),
    )


def test_short_codes_that_differ_by_case_stay_apart_at_prediction_too(tmp_path):
    model = untrained(table(tmp_path, gene=["Aa", "aa", "bb"] * 2, y="pqpqpq"))
    rows = load_rows(model, table(tmp_path, gene=["aa", "Aa", "BB"]))
    assert (rows.codes.ravel().tolist(), rows.unseen) == ([1, 0, 3], {"gene": 1})


@pytest.mark.parametrize(
    "text",
    ["a;y\n1.500;p\n2.500;q\n", "a\ty\n900\tp\n2.500\tq\n", "a;y;d\n2.500;p;1.2.2024\n9;q;x\n"],
)
def test_a_point_that_may_part_thousands_is_refused(text, tmp_path):
    model = untrained(table(tmp_path, a=[900, 4000], y="pq"))
    for read in (
        lambda path: load_rows(model, path),
        lambda path: load_dataset(path, TableOptions("y")),
    ):
        with pytest.raises(
            HwmadError, match=r"'[12]\.500' is not a plain number: its mark may part the thousands"
        ):
            read(write(tmp_path, text))


def test_a_point_is_decimal_where_another_cell_or_the_field_shows_it(tmp_path):
    fields = [Field("a", 8, exponent=-2)]
    late = write(tmp_path, "a;y\n" + "2.500;p\n" * 200 + "0.250;q\n")
    assert load_dataset(late, fields=fields).codes[-2:].ravel().tolist() == [10, 1]
    assert load_rows(
        untrained(late, fields=fields), write(tmp_path, "a;y\n2.500;p\n")
    ).codes.tolist() == [[10]]


@pytest.mark.parametrize("share", [0.04, 0.5, 0.96])
@pytest.mark.parametrize(
    "values", [lambda u: 1e10 + u / 2, lambda u: 10 ** (12 * u - 9), lambda u: -(10 ** (9 * u))]
)
def test_one_threshold_is_learned_whatever_the_range(values, share):
    spread = np.random.default_rng(0).random(800)
    trained = hwmad.train((values(spread)[:, None], spread > share), hidden=(), noise=0, effort=0.1)
    assert trained.held_out.balanced_accuracy > 0.9 and trained.held_out.accuracy > 0.98


def test_a_range_that_no_field_can_hold_is_named():
    spread = np.random.default_rng(0).random(500)
    (note,) = load_dataset((10 ** (40 * spread[:, None]), spread > 0.3)).notes
    assert "share one code. Give its logarithm instead" in note


def test_every_category_can_be_learned():
    random = np.random.default_rng(0)
    kinds, classes = random.integers(150, size=3000), random.integers(2, size=150)
    frame = pd.DataFrame({"kind": [f"k{kind}" for kind in kinds]})
    assert hwmad.train((frame, classes[kinds]), effort=0.1).held_out.accuracy > 0.97
