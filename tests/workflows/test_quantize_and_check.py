import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import hwmad
from hwmad.cli import app
from hwmad.data.encoding import Encoding
from hwmad.learning.problems import cube
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from tests.networks import model_of

BITS = (cube(3) > 0).astype(int)
LABELS = ["yes" if 3 * a + 2 * b + c >= 3 else "no" for a, b, c in BITS]


def network(weights, bias):
    return Network((Layer(np.array([weights]), np.array([bias])),), "sign")


# Both give the labels. The coarse one is a majority, which differs on 1,0,0 alone: the fifth row.
REAL = Model(Encoding.of_bits(3), ("no", "yes"), real=network([0.31, 0.19, 0.12], 0.03))
COARSE = replace(REAL, integer=network([1, 1, 1], 0))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{a},{b},{c},{label}\n" for (a, b, c), label in zip(BITS, LABELS, strict=True))
    (tmp_path / "t.csv").write_text("x0,x1,x2,label\n" + rows)
    for name, model in {
        "real": REAL,
        "coarse": COARSE,
        "integer": replace(COARSE, real=None),
    }.items():
        hwmad.save_model(model, f"{name}.json")
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_quantize_keeps_the_real_weights_and_every_decision(run):
    assert run("quantize real.json t.csv -o q.json").exit_code == 0
    model = hwmad.load_model("q.json")
    assert model.real.layers[0].weights.tolist() == [[0.31, 0.19, 0.12]]
    assert model.integer.layers[0].weight_bits == 3
    assert hwmad.predict(model, "t.csv").labels == LABELS
    assert run("check q.json t.csv --exact --min-accuracy 100").exit_code == 0


def test_a_coarse_width_is_written_and_then_fails_the_check(run):
    assert run("quantize real.json t.csv -o q.json --weight-bits 1").exit_code == 0
    assert run("check q.json t.csv").exit_code == 1
    assert run("quantize real.json t.csv -o q.json --weight-bits 1 --tolerance 1").exit_code == 1


def test_check_names_the_row_and_the_unit(run):
    result = run("check coarse.json t.csv")
    assert result.exit_code == 1
    assert "row 5: yes became no" in result.stdout and "layer 1, unit 0: on 1" in result.stdout
    report = json.loads(run("check coarse.json t.csv --json").stdout)
    assert report["outcome"] == "failed"
    assert (report["real_accuracy"], report["integer_accuracy"]) == (1, 0.875)


def test_only_the_unit_at_fault_is_blamed():
    hidden, output = np.eye(3, dtype=int), Layer(np.ones((1, 3), int), np.array([0]))
    real = Network((Layer(hidden / 2, np.zeros(3)), Layer(output.weights / 2, np.zeros(1))), "sign")
    model = replace(
        REAL, real=real, integer=Network((Layer(hidden, np.array([0, 9, 0])), output), "sign")
    )
    result = hwmad.check(model, BITS)
    assert [change.row for change in result.changes] == [2, 5]
    assert [(cause.layer, cause.unit, cause.rows) for cause in result.causes] == [(0, 1, 2)]
    assert result.integer_accuracy is None


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("coarse.json t.csv --tolerance 12.5", 0),
        ("coarse.json t.csv --tolerance 12.4", 1),
        ("coarse.json t.csv --tolerance 50 --min-accuracy 90", 1),
        ("integer.json t.csv", 0),
        ("integer.json t.csv --min-accuracy 87.5", 0),
        ("integer.json t.csv --min-accuracy 87.6", 1),
    ],
)
def test_the_limits(run, line, status):
    assert run(f"check {line}").exit_code == status


def test_exact_gives_the_input(run):
    result = run("check coarse.json t.csv --tolerance 100 --exact")
    assert result.exit_code == 1 and "layer 1, unit 0: differs at x = 0x1\n" in result.stdout


def test_an_exact_check_that_runs_out_of_time_is_undecided(run):
    wide = Model(Encoding.of_bits(41), (), network([1] * 41, 0), network([0.3] * 41, 0.01))
    hwmad.save_model(wide, "wide.json")
    np.savetxt("wide.csv", np.ones((2, 41)), fmt="%d", delimiter=",")
    assert [
        run(f"check wide.json wide.csv --exact --time-limit {seconds}").exit_code
        for seconds in (0, 60)
    ] == [3, 0]


def test_an_integer_model_can_be_narrowed():
    wide = replace(REAL, real=None, integer=network([310, 190, 120], 30))
    result = hwmad.quantize(wide, BITS)
    assert result.check.weight_bits == 3 and hwmad.predict(result.model, BITS).labels == LABELS


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (REAL, {}, "run `hwmad quantize` on it first"),
        (replace(COARSE, real=None), {"exact": True}, "no real weights"),
        (COARSE, {"min_accuracy": 101}, "from 0 to 100, not 101"),
        (COARSE, {"tolerance": float("nan")}, "from 0 to 100, not nan"),
        (COARSE, {"tolerance": 1}, "needs the true classes"),
    ],
)
def test_checks_that_make_no_sense_are_refused(model, options, message):
    with pytest.raises(hwmad.HwmadError, match=message):
        hwmad.check(model, BITS, **options)


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        ("improved", {"steps": "single", "hidden": (4, 3)}),
        *(("mr2", {"update": update}) for update in ("relaxation", "increment", "lms")),
        *(("mr1", {"gate": gate, "hidden": (3,)}) for gate in ("and", "or", "majority")),
        *((rule, {}) for rule in ("perceptron", "lms", "hebb")),
        ("backprop", {"hardening": "steepen", "epochs": 100, "hidden": (6,)}),
        ("backprop", {"hidden": (), "epochs": 100}),
        *(("partition", {"planes": planes}) for planes in ("regular", "irregular")),
    ],
)
def test_every_rule_ends_in_hardware_that_agrees_with_it(rule, options):
    labels = np.arange(90) % 3
    x = 8 * np.eye(3)[labels] + np.random.default_rng(0).integers(0, 2, (90, 3))
    trained = hwmad.train((x, labels), rule=rule, **options)
    assert trained.held_out.accuracy >= 0.8
    assert hwmad.cosim(trained.model, x, simulator="amaranth", stages=0).passed


def test_doing_no_better_than_the_majority_class_fails_by_default():
    model = model_of(([[-1], [1]], [0, 0]), readout="argmax")
    x = np.array([[0]] * 6 + [[1]] * 4)
    good, bad = (
        hwmad.check(model, (x, labels)) for labels in ([0] * 7 + [1] * 3, [0] * 8 + [1] * 2)
    )
    assert (good.outcome, good.checked) == (
        "passed",
        ("the majority class, which gets 70.00% right",),
    )
    assert (bad.outcome, bad.integer_accuracy) == ("failed", 0.8)
    assert hwmad.check(model, (x, [0] * 8 + [1] * 2), min_accuracy=75).outcome == "passed"
    assert hwmad.check(model, (x[:7], [0] * 7)).outcome == "passed"


def detections(found, missed, false_alarms, quiet):
    """A model that answers its one input, and rows on which it has these counts for class 1."""
    counts = [found, missed, false_alarms, quiet]
    rows = np.repeat([[1], [0], [1], [0]], counts, axis=0), np.repeat([1, 1, 0, 0], counts)
    return model_of(([[-1], [1]], [0, 0]), readout="argmax"), rows


@pytest.mark.parametrize(
    ("counts", "outcome"),
    [
        ((27, 3, 100, 1900), "passed"),  # A sound detector.
        ((210, 90, 210, 490), "passed"),  # Balanced weights, and no rare class.
        ((0, 30, 0, 2000), "failed"),  # It never fires.
        ((30, 0, 2000, 0), "failed"),  # It always does.
        ((3, 27, 1900, 100), "failed"),
        ((1, 4, 20, 1980), "failed"),  # One guesser in 20 finds one of five.
    ],
)
def test_below_the_majority_a_model_must_beat_chance(counts, outcome):
    result = hwmad.check(*detections(*counts))
    assert result.integer_accuracy <= result.scores.majority
    assert result.outcome == outcome
    assert all("could be luck" in failure for failure in result.failures)


def test_guessing_at_any_rate_fails():
    random = np.random.default_rng(0)
    for rate in np.geomspace(0.01, 0.9, 40):
        found, false_alarms = random.binomial([30, 2000], rate)
        result = hwmad.check(*detections(found, 30 - found, false_alarms, 2000 - false_alarms))
        assert result.outcome == "failed"


def test_check_leads_with_a_rare_class(run):
    model, (x, y) = detections(27, 3, 100, 1900)
    hwmad.save_model(model, "rare.json")
    np.savez("rare.npz", x_test=x, y_test=y)
    lines = run("check rare.json rare.npz").stdout.splitlines()
    assert lines[0].endswith(
        "'1': recall 90.00% (27 of 30), precision 21.26%, false alarms on 5.00% of the other rows"
    )
    assert ["0", "2,000", "95.00%", "99.84%"] in [line.split() for line in lines]
    result = json.loads(run("check rare.json rare.npz --json").stdout)
    assert (result["classes"], result["scores"]["recall"]) == (["0", "1"], [0.95, 0.9])
