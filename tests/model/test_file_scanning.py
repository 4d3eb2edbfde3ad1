"""Scanning models in the model file, and their output words."""

import re
from pathlib import Path

import pytest

from hwmad import HwmadError, load_model, model_id, save_model
from hwmad.model.file import model_json
from hwmad.model.output import OutputLayout, output_words
from tests.scans import FIELDS, plain_totals, random_scan, random_windows
from tests.tables import write

STORED = Path(__file__).parent / "files" / "scanning.json"
TEXT = STORED.read_text()


def test_the_stored_file_opens_whole():
    """Every later release must pass this with the file unchanged."""
    model = load_model(STORED)
    assert model_json(model) == TEXT
    assert model_id(model) == "7f00ba1fbf2fee1a2209e483f2adec0c2411af7bd0df09018709b30c3711bcfa"
    assert model.scores(random_windows(FIELDS, (12,), 2)).tolist() == [[4, -9, -4], [0, -1, 0]]


@pytest.mark.parametrize("window", [(12,), (5, 6)])
def test_a_scan_comes_back_as_it_was_saved(window, tmp_path):
    model = random_scan(window)
    save_model(model, tmp_path / "model.json")
    again = load_model(tmp_path / "model.json")
    assert again.scan == model.scan
    assert model_id(again) == model_id(model)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"hop": 4', '"hop": 6'), ("[12]", "[16]"), ('{"field":1}', '{"field":1,"lag":[1]}')],
)
def test_the_id_follows_the_scan(old, new, tmp_path):
    changed = load_model(write(tmp_path, TEXT.replace(old, new)))
    assert model_id(changed) != model_id(load_model(STORED))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"hop": 4', '"hop": 5', "a hop of 5 does not divide"),
        ("[12]", "[]", "a window is a number of samples"),
        ('{"field":1}', '{"field":2}', "field 2 that the model lacks"),
        ('{"field":1}', '{"axis":0}', "cannot have a cut on the position"),
        ('{"field":1}', '{"field":1,"lag":[12]}', "does not lie inside a window"),
        ('{"field":1}', '{"field":1,"gain":2}', "unknown field `gain`"),
        ('"argmax"', '"sign"', "and an argmax"),
    ],
)
def test_a_damaged_scan_is_refused(old, new, message, tmp_path):
    with pytest.raises(HwmadError, match=re.escape(message)):
        load_model(write(tmp_path, TEXT.replace(old, new)))


def test_the_output_word_holds_the_class_and_then_the_totals():
    model = random_scan((40,))
    codes = random_windows(FIELDS, (40,), 20)
    layout = OutputLayout.of_model(model, scores=True)
    sign = 1 << (layout.score_width - 1)
    for window, word in zip(codes, output_words(model, codes, scores=True), strict=True):
        totals = plain_totals(model, window)
        slots = [(word >> layout.score_offset(unit)) % (2 * sign) for unit in range(3)]
        assert [(slot ^ sign) - sign for slot in slots] == totals
        assert word % 4 == totals.index(max(totals))
