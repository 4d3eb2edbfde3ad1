"""The public `Adaline` and `Madaline`, in Amaranth's own simulator."""

import doctest
import random

import pytest
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

import hwmad
from hwmad.gateware import adaline
from tests.networks import models, oracle, random_model

# A component that is refused, or only measured, is never elaborated.
pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")


def simulate(component, bench, *, clocked=False):
    simulator = Simulator(component)
    if clocked:
        simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


@settings(max_examples=25)
@given(st.lists(st.integers(-128, 127), max_size=40), st.integers(-2000, 2000))
def test_an_adaline_gives_its_weighted_sum_and_its_sign(weights, bias):
    unit = hwmad.Adaline(weights, bias)
    highest = sum(1 << place for place, weight in enumerate(weights) if weight > 0)
    lowest = highest ^ (2 ** len(weights) - 1)
    words = [highest, lowest, *(random.Random(k).getrandbits(len(weights)) for k in range(8))]

    async def bench(context):
        for word in words:
            context.set(unit.x, word)
            total = bias + sum(w if word >> at & 1 else -w for at, w in enumerate(weights))
            assert (context.get(unit.sum), context.get(unit.sign)) == (total, total >= 0)

    simulate(unit, bench)


def test_an_adalines_example_runs_and_real_weights_are_refused():
    assert doctest.testmod(adaline) == (0, 1)
    with pytest.raises(hwmad.HwmadError, match=r"must be integers, not 0\.5: quantize"):
        hwmad.Adaline([1, 0.5])


@settings(max_examples=12)
@given(models(), st.integers(0, 6))
def test_a_madaline_gives_each_decision_after_its_stages(model, stages):
    network = hwmad.Madaline(model, stages=stages)
    words = [random.Random(seed).getrandbits(model.encoding.width) for seed in range(12)]
    seen = []

    async def bench(context):
        for word in words + [0] * stages:
            context.set(network.x, word)
            seen.append(context.get(network.y))
            if stages:
                await context.tick()

    simulate(network, bench, clocked=stages > 0)
    assert seen[stages:] == [oracle(model, word)[0] for word in words]


@pytest.mark.parametrize("options", [{"stages": 0}, {"bus_width": 8, "scores": True}], ids=str)
def test_a_plain_core_keeps_the_streams_rules_in_amaranths_simulator(options):
    model = random_model((9, 3, 3), largest=3)
    assert hwmad.cosim(model, simulator="amaranth", style="plain", family="xc7", **options).passed
