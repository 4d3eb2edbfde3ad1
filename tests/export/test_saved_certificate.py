"""The certificate that is saved with a core: it spares the planner, and it is never trusted."""

import json
import random
import shutil
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan
from hwmad.export.certificate import certificate_text, read_checked_circuit
from hwmad.export.design import make_design
from hwmad.targets import FAMILIES
from hwmad.verify.proof import miter
from tests.networks import evaluate_nodes, model_of, models, oracle, random_model

MODEL = random_model((40, 9, 4), largest=3, seed=2)
FILE = "madaline.certificate.json"


@pytest.fixture(scope="module")
def emitted(tmp_path_factory):
    return hwmad.emit(MODEL, tmp_path_factory.mktemp("rtl"), family="ice40", stages=2).folder


@pytest.fixture
def rtl(emitted, tmp_path):
    return shutil.copytree(emitted, tmp_path / "rtl")


@settings(max_examples=25)
@given(models(), st.sampled_from(FAMILIES), st.booleans())
def test_any_plan_is_read_back(tmp_path_factory, model, family, scores):
    folder = tmp_path_factory.mktemp("saved")
    design = make_design(model, CoreOptions(family=family, stages=0, scores=scores))
    text = certificate_text(design.circuit, design.manifest)
    (folder / FILE).write_bytes(text)
    circuit = read_checked_circuit(model, design.manifest, folder)
    word = random.Random(0).getrandbits(model.encoding.width)
    decision = evaluate_nodes(circuit, word) % 2**design.manifest.output.decision_width
    assert decision == oracle(model, word)[0]

    # Steps that were shared are shared again, or they would now be listed several times.
    steps = json.loads(certificate_text(circuit, design.manifest))["steps"]
    assert steps == json.loads(text)["steps"]


def test_a_core_is_still_proved_after_the_planner_has_changed(rtl, monkeypatch):
    def another_planner(model, **options):
        return plan(model, **options | {"family": "xc7"})

    monkeypatch.setattr(miter, "_plan", another_planner)
    assert hwmad.prove(MODEL, rtl=rtl, timeout=0).verdict == "proved"
    (rtl / FILE).unlink()
    assert hwmad.prove(MODEL, rtl=rtl, timeout=0).verdict == "unknown"


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: (path.unlink(), path.mkdir()),
        lambda path: path.write_bytes(path.read_bytes()[:900]),
        lambda path: path.write_bytes(b"\xff\x00" * 99),
        lambda path: path.write_text(path.read_text().replace("certificate-1", "certificate-9")),
        lambda path: path.write_text(
            path.read_text().replace('"steps":', '"steps":' + "[" * 10**5)
        ),
        lambda path: path.write_text(path.read_text() + " " * 10**7),
    ],
    ids=["missing", "a folder", "cut", "binary", "a later format", "deep", "huge"],
)
def test_without_a_good_certificate_the_core_is_planned_again(rtl, damage):
    damage(rtl / FILE)
    assert read_checked_circuit(MODEL, hwmad.read_manifest(rtl), rtl) is None
    assert hwmad.prove(MODEL, rtl=rtl, timeout=0).verdict == "proved"


def test_a_certificate_that_is_left_from_another_core_is_passed_over(rtl, tmp_path):
    hwmad.emit(MODEL, tmp_path / "other", family="xc7")
    shutil.copy(tmp_path / "other" / FILE, rtl)
    assert hwmad.prove(MODEL, rtl=rtl, timeout=0).verdict == "proved"


def test_a_true_certificate_of_another_models_verilog_proves_nothing(rtl, tmp_path):
    (first, last) = ((layer.weights, layer.biases.copy()) for layer in MODEL.integer.layers)
    first[1][4] += 2
    other = hwmad.emit(model_of(first, last, readout="argmax"), tmp_path / "other", stages=2)
    for name in (FILE, "madaline.v"):
        shutil.copy(other.folder / name, rtl)
    forged = replace(other.manifest, model_id=hwmad.model_id(MODEL))
    (rtl / "manifest.json").write_text(forged.to_json())
    assert hwmad.prove(MODEL, rtl=rtl).verdict == "refuted"


def places(value):
    """Every (container, key) in a tree of lists and dictionaries."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_a_forged_certificate_is_refused_unless_its_plan_still_equals_the_model(tmp_path):
    model = random_model((8, 5, 3), largest=3, seed=1)
    design = make_design(model, CoreOptions(stages=0))
    text = certificate_text(design.circuit, design.manifest)
    rng = random.Random(0)
    refused = 0
    for _ in range(300):
        file = json.loads(text)
        container, key = rng.choice(list(places(file)))
        old = container[key] if isinstance(container[key], int) else 0
        choices = [old + 1, old ^ 1, old - 2, -old, -1, 0, 2**63, 10**40, None, True, [], "a", 0.5]
        container[key] = rng.choice(choices)
        (tmp_path / FILE).write_text(json.dumps(file))

        circuit = read_checked_circuit(model, design.manifest, tmp_path)
        refused += circuit is None
        for word in range(2**8) if circuit else ():
            assert evaluate_nodes(circuit, word) == oracle(model, word)[0]
    assert refused > 200
