"""Quantizing and checking models that read the fields' values, or have activations of levels."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import hwmad
from hwmad.cli import app
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.data.sums import Term
from hwmad.errors import HwmadError
from hwmad.learning.quantization import quantize_model, repair
from hwmad.learning.rules.standardised import Standardised
from hwmad.model.analog import Reading, on_signals
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network


@pytest.fixture(autouse=True, scope="module")
def short_repairs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repair, "_MOST_STEPS", 30)
        yield


def analog_model(fields, inputs, codes, sizes, *, readout="argmax", steps=1, seed=0):
    """Random weights that suit the `codes`. Each hidden sum has `steps` thresholds."""
    random = np.random.default_rng(seed)
    standardised = Standardised(fields, inputs, codes)
    x = standardised.values
    layers = []
    for depth, (before, units) in enumerate(pairwise((len(inputs), *sizes))):
        weights = random.normal(size=(units, before))
        weights = weights.repeat(steps if depth else 1, axis=1)
        repeats = steps if depth < len(sizes) - 1 else 1
        quantiles = np.quantile(x @ weights.T, np.linspace(0, 1, repeats + 2)[1:-1], axis=0)
        biases = -quantiles.T.ravel() + random.normal(0, 0.1, units * repeats)
        layers.append(Layer(weights.repeat(repeats, axis=0), biases))
        x = np.where(x @ layers[-1].weights.T + biases >= 0, 1, -1)
    classes = tuple(map(str, range(sizes[-1]))) if readout == "argmax" else ()
    real = standardised.folded(Network(tuple(layers), readout))
    return Model(Encoding(fields, ()), classes, real=real, analog=inputs)


def plain_model(widths, sizes, rows=300, **options):
    fields = tuple(Field(f"f{index}", width) for index, width in enumerate(widths))
    codes = np.random.default_rng(0).integers(0, 1 << np.array(widths), (rows, len(widths)))
    inputs = tuple(map(Reading, range(len(widths))))
    return analog_model(fields, inputs, codes, sizes, **options), codes


@settings(max_examples=15)
@given(
    st.integers(0, 9999),
    st.sampled_from([(1,), (3,), (3, 2)]),
    st.sampled_from(["sign", "argmax"]),
    st.sampled_from([1, 2, 5, 24]),
)
def test_any_fields_fit_the_limits_and_wide_weights_keep_the_decisions(seed, sizes, readout, bits):
    random = np.random.default_rng(seed)
    fields, inputs, columns = [], [], []
    for index in range(random.integers(1, 5)):
        width = int(random.choice([2, 8, 20, 33, 53]))
        field = Field(f"f{index}", width, signed=bool(random.integers(2)))
        # Real weights are doubles, which cannot resolve a far smaller spread than this.
        span = 1 << int(random.integers(max(1, width - 36), width + 1))
        lowest = random.integers(field.lowest, field.highest + 2 - span)
        column = random.integers(lowest, lowest + span, 60)
        inputs.append(Reading(index, int(random.integers(2))))
        if random.random() < 0.2:
            field = replace(field, missing=int(random.choice([field.lowest, field.highest])))
            inputs.append(Cut(index, "==", field.missing))
        fields.append(field)
        columns.append(column)
    codes = np.column_stack(columns)
    real = analog_model(tuple(fields), tuple(inputs), codes, sizes, readout=readout, seed=seed)

    model = quantize_model(real, codes, weight_bits=bits)
    assert model.training["analog_bits"] <= bits
    assert bits < 24 or (model.decide(codes) == real.decide(codes)).mean() > 0.95


def test_inputs_of_one_scale_keep_plain_weights_and_drop_low_bits():
    real, codes = plain_model([12] * 6, (4, 3))
    model = quantize_model(real, codes, weight_bits=4)
    terms = [term for terms in model.encoding.sums for term in terms]
    assert max(abs(term.weight) for term in terms) == 7
    assert {term.shift for term in terms} == {5}
    assert (model.decide(codes) == real.decide(codes)).mean() > 0.9


def test_inputs_of_different_scales_are_served_by_a_few_bits():
    real, codes = plain_model([1, 6, 40], (1,), rows=3000, readout="sign")
    model = quantize_model(real, codes[:300], weight_bits=4)
    for term in model.encoding.sums[0]:
        assert abs(term.weight // (term.weight & -term.weight)) <= 7
    assert (model.decide(codes) == real.decide(codes)).mean() > 0.97


def test_an_input_that_never_changes_does_not_crowd_out_the_others():
    codes = np.column_stack([np.arange(100) << 12, np.full(100, 7)])
    line = Network((Layer([[2.0**-12, 3.3]], [-70.0]),), "sign")
    fields = (Field("a", 20), Field("b", 20))
    real = Model(Encoding(fields, ()), (), real=line, analog=(Reading(0), Reading(1)))
    assert (quantize_model(real, codes, weight_bits=6).decide(codes) == real.decide(codes)).all()


def test_a_value_far_outside_a_window_stays_on_its_side():
    codes = 2**30 + np.arange(-100, 100)[:, None]
    two_sums = Network((Layer([[0.0], [0.3]], [0, -0.3 * (2**30 + 0.5)]),), "argmax")
    encoding = Encoding((Field("time", 40),), ())
    real = Model(encoding, ("early", "late"), real=two_sums, analog=(Reading(0),))
    anywhere = np.vstack([codes, np.random.default_rng(0).integers(0, 2**31, (500, 1))])
    assert (quantize_model(real, codes).decide(anywhere) == (anywhere[:, 0] > 2**30)).all()


@pytest.mark.parametrize("bits", [1, 3, None])
@pytest.mark.parametrize("is_analog", [False, True])
def test_the_levels_of_an_activation_keep_equal_weights(bits, is_analog):
    real, codes = plain_model([8 if is_analog else 1] * 10, (4, 5, 3), steps=3)
    if not is_analog:
        real = replace(real, encoding=Encoding.of_bits(10), analog=())
    model = quantize_model(real, codes, weight_bits=bits)
    assert bits or (model.decide(codes) == real.decide(codes)).all()

    if is_analog:
        sums = np.array([cut.field for cut in model.encoding.cuts])
        assert (sums == sums[::3].repeat(3)).all()
    for layer in model.integer.layers[:-1]:
        assert (layer.weights == layer.weights[::3].repeat(3, axis=0)).all()
    for layer in model.integer.layers[-2:]:
        assert (layer.weights == layer.weights[:, ::3].repeat(3, axis=1)).all()


def first_outputs(model, codes):
    """The first layer's signs, or the argmax if that is the only layer, in either network."""
    first = model.real.layers[0]
    real = codes @ first.weights.T + first.biases
    if len(model.real.layers) == 1:
        return real.argmax(axis=1)[:, None], model.decide(codes)[:, None]
    return real >= 0, model.encoding.signals(codes) > 0


@pytest.mark.parametrize("sizes", [(3,), (4, 2)])
def test_exact_verdicts_agree_with_brute_force(sizes):
    real, codes = plain_model([5, 4, 1], sizes, rows=30)
    every = np.array(list(product(range(32), range(16), range(2))))
    answers = set()
    for bits in (3, 14):
        model = quantize_model(real, codes, weight_bits=bits)
        apart = np.not_equal(*first_outputs(model, every))
        for unit, verdict in enumerate(hwmad.check(model, codes, exact=True).exact):
            if verdict.layer == 0:
                assert verdict.answer == ("differs" if apart[:, unit].any() else "equal")
                answers.add(verdict.answer)
    assert answers == {"differs", "equal"}


def test_exact_finds_a_rare_difference_in_wide_fields():
    real, codes = plain_model([30] * 5, (4, 2))
    model = quantize_model(real, codes, weight_bits=20)
    for verdict in hwmad.check(model, codes, exact=True).exact[:4]:
        row = model.encoding.unpack([verdict.word])
        assert np.not_equal(*first_outputs(model, row))[0, verdict.unit]


def test_exact_says_what_it_did_not_check(tmp_path):
    fields = (Field("a", 30), Field("b", 30))
    inputs = (Reading(0), Reading(1))
    real = Network((Layer([[0.5, -0.25]], [0.0]),), "sign")
    encoding, integer = on_signals(fields, inputs, Network((Layer([[2, -1]], [0]),), "sign"))
    hwmad.save_model(Model(encoding, (), integer, real, analog=inputs), tmp_path / "model.json")
    (tmp_path / "rows.csv").write_text("a,b\n1,2\n1,3\n")

    files = [str(tmp_path / name) for name in ("model.json", "rows.csv")]
    result = CliRunner().invoke(app, ["check", *files, "--exact"])
    assert result.exit_code == 3
    assert "layer 1, unit 0: not checked on every input" in result.output
    assert "only 0 of 1 real units on every input" in result.output
    assert "more time would not help" in result.output


def test_an_integer_model_has_its_sums_checked_and_narrowed():
    real, codes = plain_model([8] * 6, (4, 3))
    model = replace(quantize_model(real, codes, weight_bits=9), real=None, analog=(), training={})
    data = (codes, model.decide(codes))
    checked = hwmad.check(model, data)
    assert (checked.outcome, checked.integer_accuracy, checked.weight_bits) == ("passed", 1, 9)

    narrowed = hwmad.quantize(model, data, weight_bits=3).model
    assert max(abs(term.weight) for terms in narrowed.encoding.sums for term in terms) == 3
    same = hwmad.quantize(model, data, weight_bits=9).model
    assert hwmad.check(same, data, exact=True).outcome == "passed"


@pytest.mark.parametrize("width", [3, 30])
def test_exact_on_real_weights_that_read_cuts_on_sums(width):
    fields = (Field("a", width), Field("b", width))
    cuts = (Cut(2, ">=", 0), Cut(0, ">=", 4))
    encoding = Encoding(fields, cuts, ((Term(0, 1), Term(1, -1)),))
    real = Network((Layer([[0.9, 0.8], [0.9, 0.1]], [-0.5, 0]),), "sign")
    integer = Network((Layer([[1, 1], [1, 1]], [-1, 0]),), "sign")
    model = Model(encoding, (), integer, real)
    assert "keep their weights" in hwmad.quantize(model, [[0, 0]], weight_bits=2).check.notes[-1]
    equal, differs = hwmad.check(model, [[0, 0]], exact=True).exact
    ((a, b),) = encoding.unpack([differs.word])
    assert equal.answer == "equal" and 4 <= a < b


def test_like_refuses_an_analog_model():
    real, codes = plain_model([4, 4], (2,))
    with pytest.raises(HwmadError, match="like cannot retrain"):
        hwmad.train((codes, real.decide(codes)), like=real)
