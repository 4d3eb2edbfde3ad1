import inspect
import json
from dataclasses import fields

import numba
import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris
from typer.testing import CliRunner

import hwmad
from hwmad import HwmadError
from hwmad.circuit.plan import plan
from hwmad.cli import app
from hwmad.cli.train import train as train_command
from hwmad.cost.prices import stored_bits
from hwmad.data.splits import stratified_split
from hwmad.folded.image import check_compatible, compatibility
from hwmad.fpga.boards import find_board
from hwmad.learning.problems import cube, monks, robots
from hwmad.learning.record import TrainingRecord
from hwmad.learning.rules.table import RULES
from hwmad.learning.settings import Settings
from hwmad.model.file import model_json
from tests.networks import random_model

IRIS, DIGITS = load_iris(return_X_y=True), load_digits(return_X_y=True)
QUICK = {"hidden": (16,), "fan_in": 6, "noise": 0, "effort": 0.3}
RULE_OPTIONS = {option.name for rule in RULES.values() for option in rule.options}


def accuracy(model, x, y):
    return np.mean(np.array(hwmad.predict(model, x).labels) == np.asarray(y).astype(str))


def test_defaults_learn_digits_and_report_what_the_saved_model_does(tmp_path):
    trained = hwmad.train(DIGITS, tmp_path / "m.json", effort=0.5)
    _, held = stratified_split(DIGITS[1], 0.2, 0)
    assert (
        trained.held_out.accuracy
        == accuracy(tmp_path / "m.json", DIGITS[0][held], DIGITS[1][held])
        >= 0.95
    )
    assert trained.model.training["curve"][-1]["validation"] == trained.held_out.accuracy


@pytest.mark.parametrize("rule", [1, 2])
def test_defaults_find_the_monks_rules(rule):
    x, y = robots(rule)
    letters, rows = (
        np.array(list(" abcd"))[x],
        np.random.default_rng(0).permutation(432)[: 79 + 45 * rule],
    )
    assert hwmad.train((letters[rows], y[rows]), test=(letters, y)).held_out.accuracy >= 0.9


def test_bare_signals_are_learned():
    task = monks(1, seed=0).train
    assert hwmad.train((task.signals, task.targets), holdout=0, effort=0.5).training.accuracy == 1


@pytest.mark.parametrize("bits", [2, 4])
def test_a_truth_table_is_learned_whole(bits):
    x = cube(bits)
    trained = hwmad.train((x, x.prod(axis=1)))
    assert (trained.training.accuracy, trained.held_out) == (1, None)


def test_several_targets_become_a_sign_readout():
    x = cube(4)
    y = np.column_stack([x[:, 0] * x[:, 1], np.sign(x[:, 1:].sum(axis=1)), x[:, 3]])
    model = hwmad.train((x, y), hidden=(12,)).model
    assert hwmad.predict(model, x).labels == ["".join("01"[int(t > 0)] for t in row) for row in y]


@pytest.mark.parametrize(
    ("hidden", "bits"), [((), 3), ((20,), 1), ((20, 12), 2), ((20, 16, 12), 8)]
)
def test_any_depth_and_width(hidden, bits):
    trained = hwmad.train(IRIS, hidden=hidden, weight_bits=bits, noise=0.025, effort=0.4)
    assert trained.model.network.shape[1:] == (*hidden, 3)
    assert {layer.weight_bits for layer in trained.model.network.layers} == {bits}
    assert trained.held_out.accuracy > 0.85


def test_real_weights_are_left_for_quantize():
    trained = hwmad.train(IRIS, real=True, **QUICK)
    assert (trained.model.integer, trained.cells) == (None, None)
    assert (trained.model.real.layers[0].weights % 1).any()
    assert trained.training.accuracy > 0.95


def test_a_seed_repeats_on_any_number_of_threads(monkeypatch):
    texts = []
    for threads, seed in ((1, 5), (3, 5), (3, 6)):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        texts.append(model_json(hwmad.train(IRIS, seed=seed, effort=0.05).model))
    assert texts[0] == texts[1] != texts[2]


@pytest.mark.parametrize(
    ("family", "cells"), [("xc7", 250), ("ice40", 500), ("ecp5", 400), ("generic", 300)]
)
@pytest.mark.parametrize("units", ["adalines", "tables"])
def test_a_budget_is_used_and_never_passed(family, cells, units):
    options = {"units": units, "effort": 0.08, "noise": 0.05, "margin": 1}
    trained = hwmad.train(DIGITS, cells=cells, family=family, **options)
    assert 0.85 * cells <= plan(trained.model, family=family).cells == trained.cells <= cells
    assert trained.held_out.accuracy > 0.75


def test_a_budget_too_small_says_so_and_writes_nothing(tmp_path):
    x = cube(8)
    with pytest.raises(
        HwmadError,
        match=r"1 ice40 cells is too small to beat the majority class, which gets 50\.0%",
    ):
        hwmad.train((x, x.prod(axis=1)), tmp_path / "m.json", cells=1, family="ice40", effort=0.01)
    assert not list(tmp_path.iterdir())


def test_a_board_sets_the_family_and_leaves_room_for_the_stored_bits():
    # This chip is so small that the network would fill it, were no room left.
    name = "amaranth_boards.icestick:ICEStickPlatform"
    board = find_board(name)
    trained = hwmad.train(DIGITS, board=name, effort=0.08, noise=0.05, margin=1)
    bits = stored_bits(trained.model.encoding)
    budget = board.cell_budget(bits)
    assert trained.family == "ice40"
    assert 50 < bits <= board.most_stored_bits == board.chip.cells // 5
    assert 0.85 * budget <= trained.cells <= budget
    assert trained.model.training["budget"] == budget


def test_every_key_of_the_record_is_declared_or_is_an_option():
    record = hwmad.train(IRIS, cells=60, effort=0.02).model.training
    assert set(record) - set(TrainingRecord.__annotations__) == {"effort"}


def test_train_offers_every_setting():
    settings = {field.name for field in fields(Settings)}
    assert settings - set(inspect.signature(hwmad.train).parameters) == {"stored_bits"}


def test_like_keeps_the_shape_the_widths_and_the_encoding():
    first = hwmad.train(IRIS, weight_bits=3, **QUICK).model
    swapped = (IRIS[0], 2 - IRIS[1])
    second = hwmad.train(swapped, like=first, effort=0.3).model
    check_compatible(second, compatibility(first))
    assert accuracy(second, *swapped) > 0.9


def test_like_an_imported_binary_network():
    template, x = random_model((7, 15, 9, 2)), cube(7)
    trained = hwmad.train((x, (x[:, :3].sum(axis=1) > 0).astype(int)), like=template, noise=0)
    check_compatible(trained.model, compatibility(template))
    assert trained.held_out.accuracy > 0.9


def test_class_weights_buy_recall_of_the_rare_class():
    random = np.random.default_rng(0)
    y = (random.random(3000) < 0.04).astype(int)
    x = random.normal(size=(3000, 2)) + y[:, None]
    plain, balanced = (
        hwmad.train((x, y), class_weight=weight, **QUICK).held_out for weight in (None, "balanced")
    )
    assert balanced.balanced_accuracy > plain.balanced_accuracy + 0.1
    assert plain.accuracy > balanced.accuracy


def test_shifts_teach_images_that_are_off_centre():
    pictures = np.pad(DIGITS[0].reshape(-1, 8, 8), ((0, 0), (1, 1), (1, 1))).astype(np.uint8)
    moved = (np.roll(pictures, 1, axis=2), DIGITS[1])
    options = {"test": moved, "hidden": (150,), "fan_in": 6, "noise": 0, "effort": 0.5}
    plain, shifted = (
        hwmad.train((pictures, DIGITS[1]), image=image, **options) for image in (None, (10, 10))
    )
    assert shifted.held_out.accuracy > plain.held_out.accuracy + 0.15


def test_patience_stops_when_the_validation_rows_stop_gaining():
    random = np.random.default_rng(0)
    noise = (random.normal(size=(1000, 3)), random.integers(0, 2, 1000))
    curve = hwmad.train(noise, epochs=2000, patience=2, **QUICK).model.training["curve"]
    assert curve[-1]["epoch"] < 700


@pytest.mark.parametrize("when", ["Choosing the hyperparameters", "Training"])
def test_ctrl_c_keeps_a_network_within_the_budget(when, tmp_path):
    pressed = []

    def press(doing, share):
        if doing == when and not pressed:
            pressed.append(doing)
            raise KeyboardInterrupt

    hwmad.train(
        DIGITS, tmp_path / "m.json", cells=300, family="xc7", effort=0.1, noise=0.05, progress=press
    )
    model = hwmad.load_model(tmp_path / "m.json")
    assert model.training["interrupted"]
    assert plan(model, family="xc7").cells <= 300
    assert accuracy(model, *DIGITS) > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "adam"}, "there is no rule 'adam'"),
        ({"momentum": 0.5}, "improved-margin has no option momentum"),
        ({"rule": "mr2", "cells": 100}, "the rule mr2 has no option cells"),
        ({"cells": 0}, "cells must be a whole number from 1"),
        (
            {"cells": 50, "family": "virtex"},
            "family must be one of generic, ice40, ecp5, xc7, gowin, not 'virtex'",
        ),
        ({"real": True, "weight_bits": 3}, "real and weight_bits cannot be given together"),
        ({"cells": 50, "weight_bits": 1}, "use 2 bits"),
        ({"board": "icebreaker", "cells": 50}, "the board settles both"),
        ({"units": "tables", "hidden": (4,)}, "hidden describes Adalines"),
        ({"units": "tables", "fan_in": 4}, "fan_in describes Adalines"),
        ({"units": "trees"}, "units must be one of adalines, tables"),
        ({"hidden": (0,)}, "a hidden layer has 1 to"),
        ({"hidden": (16_000, 16_000)}, "past the limit of"),
        ({"image": (28, 28)}, "needs 784 columns of numbers"),
        ({"class_weight": {"7": 2}}, "there is no class '7' to weight"),
        ({"class_weight": {"1": -2}}, "must be above 0"),
        ({"test": IRIS, "holdout": 0.3}, "test and holdout cannot be given together"),
        (
            {"like": random_model((4, 3)), "hidden": (3,)},
            "like and hidden cannot be given together",
        ),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(HwmadError, match=message):
        hwmad.train(IRIS, **options)


@pytest.fixture
def command(tmp_path):
    rows = [
        ",".join([["se", "ve", "vi"][label], *map(str, row)])
        for row, label in zip(*IRIS, strict=True)
    ]
    (tmp_path / "iris.csv").write_text("\n".join(["kind,a,b,c,d", *rows]))
    start = [
        "train",
        str(tmp_path / "iris.csv"),
        "--target",
        "kind",
        "-o",
        str(tmp_path / "m.json"),
    ]
    return lambda words: (
        CliRunner().invoke(app, start + words.split(), catch_exceptions=False).stdout
    )


def test_the_command_prints_held_out_accuracy_beside_the_majoritys(command):
    text = command("--hidden 8,6 --effort 0.2 --class-weight ve=2")
    assert "2 hidden layers of 8 and 6 units, 3 outputs" in text
    assert "of 30 rows right" in text.split("Held out:")[1].splitlines()[0]
    assert "the majority class gets 33.33%" in text
    assert "  se 10  0  0" in text
    assert "  se    10  100.00%    100.00%" in text


def test_the_command_passes_a_rules_options_and_gives_json(command, tmp_path):
    result = json.loads(
        command(f"--rule mr1 --gate or --hidden 3 --json --test {tmp_path / 'iris.csv'}")
    )
    assert (result["rule"], result["gate"], result["held_out"]["rows"]) == ("mr1", "or", 150)


def test_the_command_lists_the_options_in_the_table_of_rules():
    about_tables = {"target", "header", "ignore", "categorical"}
    others = {*inspect.signature(hwmad.train).parameters, *about_tables, "as_json"}
    assert set(inspect.signature(train_command).parameters) - others == RULE_OPTIONS


@pytest.mark.parametrize("name", sorted(RULE_OPTIONS))
def test_the_command_passes_each_option_on_to_the_rule(command, name):
    with pytest.raises(HwmadError, match=f"the rule hebb has no option {name}\\."):
        command(f"--rule hebb --{name.replace('_', '-')} 1")


@pytest.mark.parametrize(
    ("words", "message"),
    [("--hidden 8x", "such as 64,32"), ("--image 4", "28x28"), ("--class-weight se", "fraud=20")],
)
def test_the_command_explains_a_malformed_value(command, words, message):
    with pytest.raises(HwmadError, match=message):
        command(words)


@pytest.mark.parametrize("epochs", [1, 5, 20])
def test_the_epochs_are_those_asked_for(epochs):
    assert hwmad.train(IRIS, epochs=epochs, **QUICK).model.training["curve"][-1]["epoch"] == epochs


def test_a_family_alone_shapes_the_units_and_is_saved():
    for family, table_inputs in (("ice40", 4), ("xc7", 6)):
        model = hwmad.train(IRIS, family=family, units="adalines", effort=0.05).model
        assert model.training["family"] == family
        assert np.count_nonzero(model.integer.layers[0].weights, axis=1).max() == table_inputs


def test_a_network_that_could_not_be_saved_is_refused_before_the_data_is_read():
    with pytest.raises(HwmadError, match="past the limit of 10,000,000"):
        hwmad.train("no such file.csv", hidden=(4000, 4000))


@pytest.mark.parametrize(
    "text", ["name,label\nhwmad-model,a\nx,b\n", '{"format": "hwmad-model", "notes": "mine"}']
)
def test_a_file_that_only_mentions_the_format_is_not_replaced(text, tmp_path):
    (tmp_path / "mine").write_text(text)
    with pytest.raises(HwmadError, match="is not a model file"):
        hwmad.train(IRIS, tmp_path / "mine")
    assert (tmp_path / "mine").read_text() == text


def test_long_labels_stay_distinct_in_the_confusion_table(tmp_path):
    names = [f"bearing_fault_{kind}" for kind in ("ball", "inner", "outer")]
    np.savez(tmp_path / "d.npz", x_train=IRIS[0], y_train=np.array(names)[IRIS[1]])
    command = ["train", str(tmp_path / "d.npz"), "-o", str(tmp_path / "m.json"), "--effort", "0.02"]
    assert CliRunner().invoke(app, command).stdout.split("true class:\n")[1].split()[:3] == names


@pytest.mark.parametrize("option", [{"real": True}, {"rule": "lms"}, {"like": "model.json"}])
def test_a_refusal_names_the_board_and_not_the_budget_that_it_implies(option):
    with pytest.raises(HwmadError, match="board cannot be given with like, real or another rule"):
        hwmad.train(IRIS, board="icebreaker", **option)


def random_function(seed, rows):
    """Rows of 12 bits, whose class is a random function of 6 of them."""
    random = np.random.default_rng(seed)
    x = random.integers(0, 2, (rows, 12))
    return x, random.integers(0, 2, 64)[x[:, :6] @ (1 << np.arange(6))]


def test_the_search_takes_tables_where_no_few_adalines_will_do():
    trained = hwmad.train(random_function(0, 3000), cells=20, family="xc7", effort=0.3)
    assert trained.model.training["units"] == "tables"
    assert trained.held_out.accuracy == 1


@pytest.mark.parametrize("option", [{"hidden": (8,)}, {"weight_bits": 3}, {"real": True}])
def test_options_that_describe_adalines_give_adalines(option):
    model = hwmad.train(random_function(1, 700), effort=0.02, **option).model
    assert model.training["units"] == "adalines"
    assert len(model.network.layers) == 2


def test_tables_need_classes():
    with pytest.raises(HwmadError, match="table units learn classes"):
        hwmad.train((cube(3), cube(3)[:, :2]), units="tables")


def test_with_no_budget_an_easy_table_gets_a_small_network():
    x = np.random.default_rng(0).integers(0, 256, (6000, 8))
    trained = hwmad.train((x, (x[:, 0] >= 128) + (x[:, 1] >= 64).astype(int)), family="xc7")
    assert trained.held_out.accuracy > 0.995
    assert trained.model.network.shape[-2] < 40


@pytest.mark.parametrize("family", ["xc7", "ice40"])
def test_a_network_of_tables_is_saved_emitted_and_proved(family, tmp_path):
    options = {"units": "tables", "effort": 0.05, "noise": 0.05, "margin": 1.7}
    trained = hwmad.train(DIGITS, tmp_path / "m.json", cells=200, family=family, **options)
    assert hwmad.model_id(hwmad.load_model(tmp_path / "m.json")) == hwmad.model_id(trained.model)
    hwmad.emit(tmp_path / "m.json", tmp_path / "rtl", family=family)
    assert hwmad.prove(tmp_path / "m.json", rtl=tmp_path / "rtl").verdict == "proved"


def test_the_images_shape_reaches_the_datasheet(tmp_path):
    model = hwmad.train(DIGITS, image=(8, 8), **QUICK).model
    hwmad.emit(model, tmp_path)
    assert "8 pixels high and 8 wide" in (tmp_path / "madaline.md").read_text()


def test_the_command_says_that_the_hidden_layers_are_tables(command):
    assert "lookup tables, with one output each" in command("--units tables --effort 0.02")
