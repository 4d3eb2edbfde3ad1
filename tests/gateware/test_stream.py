import random

import pytest
from amaranth import ClockDomain, Module, Signal
from amaranth.lib.wiring import Component, In, Out
from amaranth.sim import Simulator

from hwmad.circuit.options import CoreOptions
from hwmad.errors import HwmadError
from hwmad.export.verilog import to_verilog
from hwmad.gateware.gather import Gatherer
from hwmad.gateware.stream import StreamShell


class Echo(Component):
    """A datapath that gives back its input, so that all bits and samples can be told apart."""

    def __init__(self, width, latency):
        self.latency = latency
        super().__init__({"x": In(width), "y": Out(width), "en": In(1)})

    def elaborate(self, platform):
        m = Module()
        value = self.x
        for _ in range(self.latency):
            before = value
            value = Signal.like(self.x, reset_less=True)
            with m.If(self.en):
                m.d.sync += value.eq(before)
        m.d.comb += self.y.eq(value)
        return m


def simulate(shell, bench):
    top = Module()
    top.domains.sync = domain = ClockDomain()
    top.submodules.shell = shell
    simulator = Simulator(top)
    simulator.add_clock(1e-6)

    async def with_reset(context):
        await bench(context, domain.rst)

    simulator.add_testbench(with_reset)
    simulator.run()


async def exchange(context, shell, beats, clocks, *, gaps=0.0, stalls=0.0):
    """Offer (data, last) beats for some clocks, with these chances of a gap and of a stall.

    Returns the clocks on which beats were taken, and the (clock, data, last) of each result.
    """
    chance = random.Random(1)
    waiting = False
    taken = []
    given = []
    for clock in range(clocks):
        waiting = len(taken) < len(beats) and (waiting or chance.random() >= gaps)
        data, last = beats[len(taken)] if waiting else (chance.getrandbits(len(shell.i.p.data)), 1)
        context.set(shell.i.payload, {"data": data, "last": last})
        context.set(shell.i.valid, waiting)
        context.set(shell.o.ready, chance.random() >= stalls)
        if waiting and context.get(shell.i.ready):
            taken.append(clock)
            waiting = False
        if context.get(shell.o.valid & shell.o.ready):
            given.append((clock, context.get(shell.o.p.data), context.get(shell.o.p.last)))
        await context.tick()
    context.set(shell.i.valid, 0)
    return taken, given


@pytest.mark.parametrize(("gaps", "stalls"), [(0, 0), (0.5, 0), (0, 0.5), (0.3, 0.7)])
@pytest.mark.parametrize("latency", [1, 4])
def test_nothing_is_lost_repeated_or_reordered_around_a_reset(latency, gaps, stalls):
    shell = StreamShell(Echo(8, latency), latency=latency, used_inputs=range(8))
    samples = [(value, int(value % 7 == 3)) for value in range(100)]

    async def bench(context, rst):
        await exchange(context, shell, [(255, 1)] * 20, 20, stalls=1)
        context.set(rst, 1)
        await context.tick()
        assert not context.get(shell.i.ready)
        context.set(rst, 0)
        taken, given = await exchange(context, shell, samples, 500, gaps=gaps, stalls=stalls)
        assert [(data, last) for _, data, last in given] == samples
        if not stalls:
            assert [clock - latency for clock, _, _ in given] == taken
        if not stalls and not gaps:
            assert taken == list(range(100))

    simulate(shell, bench)


def test_the_sinks_ready_never_reaches_the_sources_within_a_clock():
    shell = StreamShell(Echo(8, 2), latency=2, used_inputs=range(8))

    async def bench(context, rst):
        context.set(shell.i.valid, 1)
        seen = set()
        for ready in [0, 0, 0, 0, 1, 0, 1, 1, 0, 0, 1]:
            context.set(shell.o.ready, 1 - ready)
            before = context.get(shell.i.ready)
            context.set(shell.o.ready, ready)
            assert context.get(shell.i.ready) == before
            seen.add(before)
            await context.tick()
        assert seen == {0, 1}

    simulate(shell, bench)


@pytest.mark.parametrize(("width", "bus_width"), [(9, 8), (65, 8), (64, 16), (400, 64), (20, 32)])
def test_a_sample_arrives_lowest_bits_first(width, bus_width):
    chance = random.Random(width)
    used = [bit for bit in range(width) if chance.random() < 0.6]
    shell = StreamShell(Echo(width, 1), latency=1, used_inputs=used, bus_width=bus_width)
    samples = [chance.getrandbits(shell.beats * bus_width) for _ in range(12)]
    beats = [
        ((sample >> (at * bus_width)) % 2**bus_width, 0)
        for sample in samples
        for at in range(shell.beats)
    ]
    mask = sum(1 << bit for bit in used)

    async def bench(context, rst):
        _, given = await exchange(context, shell, beats, 3 * len(beats) + 20, gaps=0.3, stalls=0.3)
        assert [data & mask for _, data, _ in given] == [sample & mask for sample in samples]
        assert not context.get(shell.framing_error)

    simulate(shell, bench)


def test_a_last_inside_a_sample_drops_it_and_raises_the_flag_until_reset():
    shell = StreamShell(Echo(24, 1), latency=1, used_inputs=range(24), bus_width=8)

    async def bench(context, rst):
        _, given = await exchange(context, shell, [(9, 0), (9, 1), (1, 0), (2, 0), (3, 1)], 10)
        assert [(data, last) for _, data, last in given] == [(0x030201, 1)]
        assert context.get(shell.framing_error)
        context.set(rst, 1)
        await context.tick()
        assert not context.get(shell.framing_error)

    simulate(shell, bench)


def test_only_used_bits_are_stored_and_a_lane_has_one_enable():
    top_bits = [8 * pixel + 7 for pixel in range(784) if pixel % 3]
    verilog = to_verilog(Gatherer(width=6272, bus_width=8, used=top_bits), "gatherer")
    (chain,) = [
        line for line in verilog.splitlines() if line.startswith("  reg") and "stored" in line
    ]
    assert chain.startswith(f"  reg [{len(top_bits) - 1}:0] ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "2fast"}, "'2fast' is not a legal module name: .* do not begin with a digit"),
        ({"name": "my-core"}, "not a legal module name"),
        ({"name": "../core"}, "not a legal module name"),
        ({"name": "core\n"}, "not a legal module name"),
        ({"name": "ядро"}, "ASCII letters"),
        ({"name": ""}, "not a legal module name"),
        ({"name": "module"}, "reserved word. Try module_core"),
        ({"name": "logic"}, "reserved word"),
        ({"name": "LUT4"}, "primitive has that name"),
        ({"family": "max10"}, "no family 'max10': choose from generic, ice40, ecp5, xc7"),
        ({"stages": -1}, "from 0 to 256, not -1"),
        ({"bus_width": 12}, "multiple of 8"),
        ({"bus_width": 0}, "multiple of 8"),
        ({"bus_width": 8, "stages": 0}, "a combinational core has no bus"),
    ],
)
def test_bad_options_are_refused_with_the_reason(options, message):
    with pytest.raises(HwmadError, match=message):
        CoreOptions(**options)
