"""A new family takes one module, one name in FAMILIES, and the meaning of any new primitives."""

import sys
from dataclasses import replace
from types import ModuleType

import pytest

import hwmad
from hwmad import targets
from hwmad.circuit.plan import plan
from hwmad.targets import generic, ice40
from tests.networks import random_model

MODEL = random_model((14, 8, 3), largest=3, density=0.4)


@pytest.fixture
def add_family(monkeypatch):
    """A function that registers a target, as adding its module and its name would."""

    def add(target):
        module = ModuleType(f"hwmad.targets.{target.name}")
        module.TARGET = target
        monkeypatch.setitem(sys.modules, module.__name__, module)
        monkeypatch.setattr(targets, "FAMILIES", (*targets.FAMILIES, target.name))

    return add


@pytest.fixture
def lut4(add_family):
    """The name of a made-up portable family, whose cell is one table of four inputs."""
    fabric = replace(generic.FABRIC, table_inputs=4, counter_inputs=4, paired_inputs=0)
    add_family(replace(generic.TARGET, name="lut4", fabric=fabric))
    return "lut4"


def widest_table(circuit):
    return max(len(node.inputs) for node in circuit.nodes)


def test_a_new_family_is_planned_in_its_own_tables(lut4):
    assert widest_table(plan(MODEL, family=lut4)) == 4
    assert widest_table(plan(MODEL, family="generic")) > 4


@pytest.mark.parametrize("options", [{"stages": 0}, {"bus_width": 8, "scores": True}])
def test_a_new_portable_family_is_emitted_and_proved(lut4, tmp_path, options):
    emitted = hwmad.emit(MODEL, tmp_path, family=lut4, **options)
    assert emitted.manifest.family == lut4
    assert hwmad.prove(MODEL, rtl=tmp_path).verdict == "proved"


def test_a_new_primitive_is_not_proved_until_its_meaning_is_given(add_family, tmp_path):
    def renamed_primitives(block, nets):
        for primitive in ice40.FABRIC.primitives(block, nets):
            yield replace(primitive, kind=f"ACME_{primitive.kind}")

    fabric = replace(ice40.FABRIC, primitives=renamed_primitives)
    add_family(replace(ice40.TARGET, name="acme", fabric=fabric, primitive_names=r"ACME_\w+"))
    hwmad.emit(MODEL, tmp_path, family="acme", stages=0)

    proof = hwmad.prove(MODEL, rtl=tmp_path)
    assert proof.verdict == "unknown"
    assert "ACME_" in " ".join(proof.unproved)
