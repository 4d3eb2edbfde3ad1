import random
from dataclasses import replace

import numpy as np
import pytest
from amaranth import ClockDomain, Module
from amaranth.sim import Simulator
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hwmad.folded.core import FoldedCore
from hwmad.folded.folding import fold as plan_folding
from hwmad.folded.image import Register, load_writes, short_id
from hwmad.folded.loader import OKAY, SLVERR
from hwmad.model.layer import Layer
from tests.networks import model_of, models, oracle, random_model


class Bench:
    """Transactions on a core's two buses, in Amaranth's simulator."""

    def __init__(self, model, **options):
        self.core = FoldedCore(model, **options)
        self.domain = ClockDomain("sync")

    def run(self, scenario):
        async def bench(context):
            self.context = context
            await scenario()

        m = Module()
        m.domains.sync = self.domain
        m.submodules.core = self.core
        simulator = Simulator(m)
        simulator.add_clock(1e-6)
        simulator.add_testbench(bench)
        simulator.run()

    async def classify(self, words):
        """Offers the words back to back, and returns whatever results come in the promised time."""
        core = self.core
        context = self.context
        results = []
        sent = 0
        context.set(core.o.ready, 1)
        for _ in range((len(words) - 1) * core.interval + core.latency + 1):
            context.set(core.i.valid, sent < len(words))
            context.set(core.i.p.data, words[sent % len(words)])
            _, _, ready, valid, data = await context.tick().sample(
                core.i.ready, core.o.valid, core.o.p.data
            )
            sent += ready
            if valid:
                results.append(data)
        context.set(core.i.valid, 0)
        return results

    async def write(self, writes, strobes=15):
        """Make each (address, word) write, and return the responses."""
        bus = self.core.axil
        context = self.context
        responses = []
        for address, word in writes:
            context.set(bus.awaddr, int(address))
            context.set(bus.wdata, word)
            context.set(bus.wstrb, strobes)
            context.set(bus.bready, 1)
            context.set(bus.awvalid, 1)
            context.set(bus.wvalid, 1)
            await context.tick().repeat(6)
            context.set(bus.awvalid, 0)
            context.set(bus.wvalid, 0)
            _, _, valid, response = await context.tick().sample(bus.bvalid, bus.bresp)
            assert valid
            responses.append(response)
        return responses

    async def reset(self):
        self.context.set(self.domain.rst, 1)
        await self.context.tick()
        self.context.set(self.domain.rst, 0)

    @property
    def model_id(self):
        return self.context.get(self.core.model_id)


def words_for(model, count=6):
    width = model.encoding.width
    return [0, 2**width - 1, *(random.Random(seed).getrandbits(width) for seed in range(count - 2))]


def decisions(model, words):
    return [oracle(model, word)[0] for word in words]


def extreme_sibling(model, seed):
    """The same shape and widths, with the most extreme weights, and biases near and far."""
    generator = np.random.default_rng(seed)
    layers = []
    for layer in model.integer.layers:
        top = 1 << (layer.weight_bits - 1)
        weights = generator.choice([-top, max(1, top - 1)], layer.weights.shape)
        weights[0] = -top
        biases = generator.integers(-2 * top, 2 * top, layer.units) * generator.choice(
            [1, layer.inputs, 999], layer.units
        )
        layers.append(Layer(weights, biases, layer.weight_bits))
    return replace(model, integer=replace(model.integer, layers=tuple(layers)))


@settings(max_examples=15, phases=[Phase.generate])
@given(models(), st.integers(1, 60), st.integers(0, 99))
def test_any_folding_decides_as_the_oracle_before_and_after_a_reload(model, fold, seed):
    bench = Bench(model, fold=fold)
    other = extreme_sibling(model, seed)
    words = words_for(model)
    assert bench.core.interval <= fold

    async def scenario():
        assert await bench.classify(words) == decisions(model, words)
        assert set(await bench.write(load_writes(other, bench.core.folding))) == {OKAY}
        assert bench.model_id == short_id(other)
        assert await bench.classify(words) == decisions(other, words)

    bench.run(scenario)


@settings(max_examples=6, phases=[Phase.generate])
@given(models(), st.integers(1, 30), st.sampled_from([None, 1, 4]))
def test_scores_are_the_oracles_sums(model, fold, stages):
    bench = Bench(model, fold=fold, scores=True, stages=stages)
    words = words_for(model)
    layout = bench.core.folding.layout

    def word_of(decision, sums):
        word = decision
        for unit, total in enumerate(sums):
            word += (total % 2**layout.score_width) << layout.score_offset(unit)
        return word

    async def scenario():
        assert await bench.classify(words) == [word_of(*oracle(model, word)) for word in words]

    bench.run(scenario)


@pytest.mark.parametrize("fold", [1, 2, 3, 5, 99])
@pytest.mark.parametrize(
    "biases", [[-3, -1, -2, -1, -9], [2, 2, 2, 2, 2], [10**9, 10**9 + 3, 0, -(10**9), 10**9 + 6]]
)
def test_the_lowest_class_wins_a_tie_and_distant_biases_keep_their_order(fold, biases):
    model = model_of(
        ([[1, 1, 1], [1, -1, 1], [-1, 1, 1], [1, -1, 1], [-1, -1, -1]], biases), readout="argmax"
    )
    bench = Bench(model, fold=fold)
    words = list(range(8))

    async def scenario():
        assert await bench.classify(words) == decisions(model, words)

    bench.run(scenario)


def test_only_a_whole_and_correct_load_lets_a_label_out():
    model, other = random_model((9, 4, 3), seed=1), random_model((9, 4, 3), seed=2)
    bench = Bench(model, fold=4)
    words = words_for(model)
    good = load_writes(other, bench.core.folding)
    faulty = []
    for at, (address, word) in list(enumerate(good))[1:]:
        faulty += [
            good[:at],
            good[:at] + good[at + 1 :],
            [*good[:at], (address, word ^ (1 << at)), *good[at + 1 :]],
        ]
        faulty += [
            [*good[:at], (register, word), *good[at:]]
            for register in (Register.DATA, Register.MODEL_ID)
        ]
    assert decisions(model, words) != decisions(other, words)

    async def dead():
        assert (bench.model_id, await bench.classify(words[:1])) == (0, [])

    async def scenario():
        for writes in faulty:
            responses = await bench.write(writes)
            assert writes[-1][0] != Register.COMMIT or responses[-1] == SLVERR
            await dead()
        await bench.write(good[:3])
        await bench.reset()
        assert set(await bench.write(good[3:])) == {SLVERR}
        await dead()
        await bench.write(good[:3])
        assert await bench.write(good[3:4], strobes=7) + await bench.write(good[4:5]) == [
            SLVERR,
            SLVERR,
        ]
        await bench.write(good)
        await bench.reset()
        assert (bench.model_id, await bench.classify(words)) == (
            short_id(other),
            decisions(other, words),
        )

    bench.run(scenario)


def test_an_image_for_another_core_is_refused_and_harms_nothing():
    model = random_model((9, 4, 3))
    bench = Bench(model, fold=4)
    words = words_for(model)

    async def scenario():
        for stranger, fold in (
            (random_model((9, 5, 3)), 4),
            (random_model((9, 4, 3), largest=2), 4),
            (model, 9),
        ):
            assert set(await bench.write(load_writes(stranger, plan_folding(stranger, fold)))) == {
                SLVERR
            }
        assert (bench.model_id, await bench.classify(words)) == (
            short_id(model),
            decisions(model, words),
        )

    bench.run(scenario)
