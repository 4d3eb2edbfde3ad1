# amaranth: UnusedElaboratable=no
"""The scanning core, clock by clock, against its contract and `plain_totals`."""

from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np
import pytest
from amaranth import ClockDomain, Module
from amaranth.sim import Simulator
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import hwmad
from hwmad.circuit.options import STYLES, CoreOptions
from hwmad.circuit.scanning.delays import Storage
from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.export.companions import companion_files
from hwmad.export.design import make_design, top_component
from hwmad.export.verilog import to_verilog
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.scan import Quantity, Scan, Tap
from tests.hdl import icarus
from tests.scans import plain_totals, random_scan


class Inputs(NamedTuple):
    rst: int
    valid: int
    last: int
    user: int
    ready: int
    codes: tuple


def traffic(model, clocks, *, video=False, seed=0, codes=None):
    """Calm stretches, and others with gaps, stalls, short recordings and resets."""
    random = np.random.default_rng(seed)
    scan = model.scan
    rare = 0.3 / scan.samples
    sent = []
    place = 0
    for clock in range(clocks):
        is_calm = clock // (3 * scan.samples) % 2 == 0
        rst = clock == 0 or (not is_calm and random.random() < rare / 2)
        valid = is_calm or random.random() < 0.8
        ready = is_calm or random.random() < 0.5
        slip = not is_calm and random.random() < rare
        if video:
            # A stall loses a beat here, which breaks the frame as a faulty source would.
            last = (place + 1) % scan.window[1] == 0
            user = place == 0
            last, user = (last ^ slip, user) if clock % 2 else (last, user ^ slip)
            ready = is_calm or random.random() < 0.9
        else:
            last = slip or (
                (place + 1) % scan.hop == 0 and random.random() < 0.3 / scan.samples**0.5
            )
            user = False
        place = 0 if rst else (place + valid) % scan.samples
        fields = model.encoding.fields
        sample = codes or [random.integers(field.lowest, field.highest + 1) for field in fields]
        flags = map(int, (rst, valid, last, user, ready))
        sent.append(Inputs(*flags, tuple(map(int, sample))))
    return sent


def word_of(model, codes):
    placed = zip(codes, model.encoding.fields, model.encoding.offsets, strict=True)
    return sum(code % (1 << field.width) << offset for code, field, offset in placed)


def contract(model, layout, latency, sent, *, video=False):
    """For each clock: tready, tvalid, then any offered (word, tlast), and framing_error."""
    scan = model.scan
    wanted = []
    samples, flight, held, seen, error = [], [None] * latency, None, False, False
    for rst, valid, last, user, ready, codes in sent:
        offered = None if rst else held or flight[-1]
        wanted.append((int(not rst and not held), int(bool(offered)), offered, int(error)))
        if rst:
            samples, flight, held, seen, error = [], [None] * latency, None, False, False
            continue

        if not held:
            if valid and video:
                error |= bool(samples) if user else seen and not samples
                seen |= bool(user)
                samples = [codes] if user else samples and [*samples, codes]
                if samples and last != (len(samples) % scan.window[1] == 0):
                    samples, error = [], True
            elif valid:
                samples.append(codes)

            result = None
            if len(samples) == scan.samples:
                totals = plain_totals(model, samples)
                word = totals.index(max(totals))
                for unit, total in enumerate(totals[: layout.scores]):
                    word |= total % (1 << layout.score_width) << layout.score_offset(unit)
                result = word, int(video or last)
                del samples[: scan.hop]
            if valid and last and not video:
                samples = []
            flight = [result, *flight[:-1]]
        held = None if ready else offered
    return wanted


def in_icarus(folder, model, design, sent):
    core = design.manifest
    sample_port, result_port = core.data_ports
    (folder / "core.v").write_text(design.verilog)
    (folder / "sent.hex").write_text(
        "\n".join(
            f"{word_of(model, codes) << 5 | int(''.join(map(str, flags)), 2):x}"
            for *flags, codes in sent
        )
    )
    framing = ".s_axis_tuser(user), .framing_error(error)," if core.framing else ""
    (folder / "bench.v").write_text(f"""
        module bench;
        reg [{sample_port.width + 4}:0] sent [0:{len(sent) - 1}];
        reg [{sample_port.width - 1}:0] data; wire [{result_port.width - 1}:0] word;
        reg clk = 0, rst, valid, last, user, ready; wire takes, offers, ends; tri0 error;
        integer clock;
        madaline core(.clk(clk), .rst(rst), .s_axis_tdata(data), .s_axis_tvalid(valid), {framing}
            .s_axis_tready(takes), .s_axis_tlast(last), .m_axis_tdata(word),
            .m_axis_tvalid(offers), .m_axis_tready(ready), .m_axis_tlast(ends));
        initial begin
          $readmemh("sent.hex", sent);
          for (clock = 0; clock < {len(sent)}; clock = clock + 1) begin
            {{data, rst, valid, last, user, ready}} = sent[clock];
            #5 $display("%h %h %h %h %h", takes, offers, word, ends, error);
            clk = 1; #5 clk = 0;
          end
        end
        endmodule
        """)
    (folder / "cells.v").write_text(
        companion_files(core, [], scan=model.scan).get("madaline.vlib", "")
    )
    output = icarus(folder, "bench.v", "core.v", "cells.v").stdout
    return [observed(*(int(part, 16) for part in line.split())) for line in output.splitlines()]


def in_amaranth(model, core, sent):
    m = Module()
    m.domains.sync = domain = ClockDomain()
    m.submodules.core = core
    seen = []

    async def bench(context):
        for rst, valid, last, user, ready, codes in sent:
            payload = {"data": word_of(model, codes), "last": last}
            context.set(core.i.payload, payload | ({"user": user} if core.is_video else {}))
            context.set(domain.rst, rst)
            context.set(core.i.valid, valid)
            context.set(core.o.ready, ready)
            ports = core.i.ready, core.o.valid, core.o.p.data, core.o.p.last, core.framing_error
            seen.append(observed(*map(context.get, ports)))
            await context.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


def observed(takes, offers, word, last, error):
    return takes, offers, (word, last) if offers else None, error


def check_verilog(folder, model, *, codes=None, windows=14, **options):
    """Hold the emitted core to the contract, and return its design."""
    design = make_design(model, CoreOptions(**options))
    core = design.manifest
    video = core.framing is not None
    sent = traffic(model, windows * model.scan.samples + 40, video=video, codes=codes)
    wanted = contract(model, core.output, core.latency, sent, video=video)
    assert any(offers for _, offers, _, _ in wanted)
    assert in_icarus(folder, model, design, sent) == wanted
    return design


@st.composite
def cores(draw, families=("generic", "xc7", "ice40", "ecp5")):
    """A scanning model, and options for its core."""
    window = draw(
        st.sampled_from([(4,), (6,), (12,), (24,), (30,), (1, 6), (4, 4), (3, 7), (6, 5)])
    )
    samples = prod(window)
    hops = [hop for hop in range(1, samples) if samples % hop == 0 and len(window) == 1]
    model = random_scan(
        window,
        draw(st.sampled_from([samples] * max(1, len(hops)) + hops)),
        classes=draw(st.sampled_from([2, 3, 5, 6, 8, 9])),
        taps=draw(st.integers(1, 9)),
        hidden=draw(st.sampled_from([(), (5,), (4, 6)])),
        seed=draw(st.integers(0, 1000)),
    )
    return model, {
        "family": draw(st.sampled_from(families)),
        "style": draw(st.sampled_from(["small", *STYLES])),
        "scores": draw(st.booleans()),
        "stages": draw(st.sampled_from([None, 1, 4])),
        "framing": draw(st.sampled_from([None, "video"])) if len(window) == 2 else None,
    }


@settings(max_examples=30, phases=[Phase.generate])
@given(cores())
def test_the_verilog_keeps_the_contract(tmp_path_factory, core):
    model, options = core
    check_verilog(tmp_path_factory.mktemp("core"), model, **options)


@settings(max_examples=15, phases=[Phase.generate])
@given(cores(families=["generic"]))
def test_the_component_keeps_the_contract(core):
    model, options = core
    component = hwmad.Core(model, **options)
    sent = traffic(model, 8 * model.scan.samples, video=component.is_video)
    layout = component.machine.layout
    wanted = contract(model, layout, component.latency, sent, video=component.is_video)
    assert in_amaranth(model, component, sent) == wanted


def one_channel(window, hop, delays, weights, biases):
    """A model with no hidden layer, whose taps are the top bit of one field."""
    scan = Scan(
        window=(window,),
        hop=hop,
        quantities=(Quantity(field=0),),
        cuts=(Cut(0, ">=", 2),),
        taps=tuple(Tap(0, (delay,)) for delay in delays),
        biases=tuple(biases),
    )
    network = Network((Layer(np.array(weights), np.zeros(len(weights), int)),), "argmax")
    names = tuple(map(str, range(len(weights))))
    return Model(Encoding((Field("level", 2),), ()), names, integer=network, scan=scan)


@pytest.mark.parametrize("level", [0, 3])
@pytest.mark.parametrize("hop", [16, 8])
@pytest.mark.parametrize(
    "options", [{"family": "xc7"}, {"scores": True}, {"style": "plain", "scores": True}]
)
def test_no_total_overflows(tmp_path, level, hop, options):
    weights = [[4, 4], [-4, -4], [7, 1], [0, 0], [-1, -7]]
    model = one_channel(16, hop, [0, 8], weights, [64, 63, -65, 127, 1])
    check_verilog(tmp_path, model, codes=[level], windows=3, **options)


@pytest.mark.parametrize("scores", [False, True])
@pytest.mark.parametrize("reach", [0, 1, 4, 5, 6, 7])
def test_a_serial_argmax_finishes_before_the_totals_change(tmp_path, reach, scores):
    weights = [[1, 0], [0, 1], [-1, 0], [0, -1], [1, -1]]
    model = one_channel(8, 8, [0, reach], weights, [0, 1, 0, 1, 0])
    machine = check_verilog(tmp_path, model, scores=scores, windows=40).machine
    assert machine.match
    assert machine.keeps_totals == (reach < 5 + scores)


@pytest.mark.parametrize("weights", [[[0]], [[1]], [[0], [0]], [[2], [2]]])
@pytest.mark.parametrize("options", [{}, {"scores": True, "family": "ice40"}, {"style": "plain"}])
def test_a_network_that_decides_nothing(tmp_path, weights, options):
    model = one_channel(4, 4, [1], weights, [-1, 0][: len(weights)])
    check_verilog(tmp_path, model, windows=3, **options)


def long_delays():
    """A model whose stored samples and snapshots are too long for flip-flops."""
    fields = (Field("wide", 40, signed=True), Field("b", 3))
    model = random_scan((120,), 2, fields=fields, classes=4, taps=12, hidden=())
    *others, difference = model.scan.quantities
    quantities = (*others, replace(difference, lag=(30,)))
    cut = next(at for at, cut in enumerate(model.scan.cuts) if cut.field == len(others))
    taps = tuple(Tap(cut, (delay,)) for delay in range(12))
    return replace(model, scan=replace(model.scan, quantities=quantities, taps=taps))


def test_long_delays_go_into_block_ram(tmp_path):
    model = long_delays()
    machine = check_verilog(tmp_path, model, family="ice40", scores=True, windows=5).machine
    for lines in (machine.sample_lines, machine.snapshot_lines):
        assert {part.storage for line in lines.values() for part in line.segments} == {Storage.RAM}


@pytest.mark.parametrize("family", ["ice40", "xc7"])
def test_the_component_keeps_the_contract_with_primitives_and_ram(tmp_path, family):
    model = long_delays()
    options = CoreOptions(family=family, scores=True)
    design = make_design(model, options)
    design = replace(design, verilog=to_verilog(top_component(model, options), "madaline"))
    sent = traffic(model, 200)
    wanted = contract(model, design.manifest.output, design.manifest.latency, sent)
    assert in_icarus(tmp_path, model, design, sent) == wanted


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"bus_width": 8}, "leave out --bus-width"),
        ({"stages": 0}, "cannot be combinational"),
        ({"fold": 4}, "cannot be folded"),
        ({"framing": "video"}, "scans an image"),
        ({"framing": "audio"}, "no framing 'audio'"),
        ({"onnx": True}, "scan"),
    ],
)
def test_options_that_do_not_suit_are_refused(tmp_path, options, reason):
    with pytest.raises(hwmad.HwmadError, match=reason):
        hwmad.emit(random_scan(), tmp_path / "rtl", **options)
    assert not (tmp_path / "rtl").exists()


@pytest.mark.parametrize("component", ["Madaline", "CombinationalCore", "FoldedCore"])
def test_components_for_whole_rows_refuse(component):
    options = {"fold": 4} if component == "FoldedCore" else {}
    with pytest.raises(hwmad.HwmadError, match="scan"):
        getattr(hwmad, component)(random_scan(), **options)
