"""The planner's counts and clocks, against Yosys and nextpnr."""

from dataclasses import replace

import pytest
from sklearn.datasets import load_wine

import hwmad
from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan
from hwmad.export.checks import recorded_checks
from hwmad.export.design import make_design
from hwmad.fpga.synthesis import measure
from hwmad.logic.nets import HIGH, LOW
from hwmad.targets import xc7
from hwmad.targets.xc7_sites import lut_sites
from tests.networks import random_model

MODEL = random_model((30, 8, 4), largest=3, density=0.8)


@pytest.mark.parametrize("family", ["ice40", "ecp5", "xc7"])
def test_the_planned_cells_are_the_measured_ones(tmp_path, family):
    emitted = hwmad.emit(MODEL, tmp_path, family=family, stages=0, synth=True)
    # Yosys may spend an inverter beside a carry cell with constant inputs.
    assert emitted.measured.cells == pytest.approx(emitted.estimated_cells, abs=2)
    assert (emitted.measured.fmax is None) == (family == "xc7")
    assert recorded_checks(emitted.verilog)[0].figures["cells"] == emitted.measured.cells


def test_a_clock_is_met_in_nextpnr(tmp_path):
    emitted = hwmad.emit(random_model((16, 4)), tmp_path, family="ice40", clock=110, synth=True)
    assert emitted.manifest.stages > 1
    assert emitted.measured.fmax == emitted.clock.fmax >= 110


def test_without_a_placer_a_clock_rests_on_the_estimate(tmp_path):
    slow, fast = (hwmad.emit(MODEL, tmp_path, family="xc7", clock=mhz) for mhz in (10, 200))
    assert slow.manifest.stages == 1 < fast.manifest.stages
    assert fast.clock.device is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clock": 5000}, "no pipelining can meet 5000 MHz"),
        ({"clock": 0}, "above 0, not 0"),
        ({"clock": 50, "stages": 2}, "leave out --stages"),
    ],
)
def test_a_clock_that_cannot_be_met_is_refused(tmp_path, options, message):
    with pytest.raises(hwmad.HwmadError, match=message):
        hwmad.emit(MODEL, tmp_path, family="xc7", **options)
    assert not list(tmp_path.iterdir())


def test_no_ice40_carry_has_the_pins_that_hang_the_router_or_mislead_the_packer():
    circuit = plan(random_model((40, 30, 6), largest=5), family="ice40")
    carries = [
        cell.inputs for cells in circuit.primitives for cell in cells if cell.kind == "SB_CARRY"
    ]
    operands = [(*pins["I0"], *pins["I1"]) for pins in carries]
    pairs = [pair for pair in operands if not set(pair) <= {LOW, HIGH}]
    assert len(set(pairs)) == len(pairs) > 100
    assert all(first != second for first, second in pairs)


def cell(kind, outputs, **connections):
    """A cell as in Yosys's JSON. Any port that is not among the `outputs` is an input."""
    directions = {port: "output" if port in outputs else "input" for port in connections}
    return {"type": kind, "connections": connections, "port_directions": directions}


def test_sites_are_counted_by_the_slices_rules():
    cells = [
        # The first two share a site. The third drives the carry, so it has a site to itself.
        cell("LUT3", "O", I0=[1], I1=[2], I2=[3], O=[10]),
        cell("LUT3", "O", I0=[3], I1=[4], I2=[5], O=[11]),
        cell("LUT2", "O", I0=[1], I1=[2], O=[12]),
        # The carry in and the first data both want one pin. No LUT drives the second select, and
        # the third is a constant, but each takes a site. The fourth place is not in use.
        cell(
            "CARRY4",
            ("O", "CO"),
            S=[12, 6, "0", "0"],
            DI=[1, 2, "0", "0"],
            CYINIT=[7],
            CI=["0"],
            O=[20, 21, 22, 23],
            CO=[24, 25, 26, 27],
        ),
    ]
    ports = {"y": {"direction": "output", "bits": [10, 11, 20, 21, 22]}}
    assert lut_sites({"cells": dict(enumerate(cells)), "ports": ports}) == 5
    assert lut_sites({"cells": {0: cells[3]}, "ports": {}}) == 4  # A CARRY4 is a slice.
    flip_flops = {index: cell("FDRE", "Q", D=[1], Q=[index]) for index in range(100, 121)}
    assert lut_sites({"cells": flip_flops, "ports": {}}) == 11


def test_an_xc7_chain_is_charged_for_the_places_at_its_ends(tmp_path, monkeypatch):
    """Counters of seven bits are forced on the planner, by making every other bit look costly.

    Each takes a slice: two places that add, a way in and a way out.
    """
    fabric = replace(xc7.FABRIC, shared_sizes=(7,), bit_costs=(1.5,))
    monkeypatch.setattr(xc7, "TARGET", replace(xc7.TARGET, fabric=fabric))
    model = random_model((42, 12), readout="sign")
    emitted = hwmad.emit(model, tmp_path, family="xc7", stages=0, synth=True)
    assert emitted.verilog.read_text().count("CARRY4") >= 4
    assert 0.95 * emitted.estimated_cells <= emitted.measured.cells <= emitted.estimated_cells


@pytest.mark.parametrize("family", ["ice40", "ecp5", "xc7"])
def test_the_estimate_is_of_the_whole_core(tmp_path, family):
    model = random_model((300, 12, 3), density=0.08, seed=5)
    emitted = hwmad.emit(model, tmp_path, family=family, bus_width=8, stages=4, scores=True)
    measured = measure(emitted.verilog.read_text(), "madaline", family, place=False)
    assert emitted.estimated_cells == pytest.approx(measured.cells, rel=0.1)
    assert emitted.estimated_flip_flops == pytest.approx(measured.flip_flops, rel=0.1)
    assert measured.flip_flops > 1.5 * plan(model, family=family, stages=4, scores=True).flip_flops


@pytest.mark.parametrize(("family", "cells"), [("ice40", 90), ("ecp5", 90), ("xc7", 40)])
def test_a_trained_model_is_measured_within_its_budget(family, cells):
    model = hwmad.train(load_wine(return_X_y=True), cells=cells, family=family, effort=0.1).model
    verilog = make_design(model, CoreOptions(family=family, stages=0)).verilog
    assert cells / 2 < measure(verilog, "madaline", family, place=False).cells <= cells
