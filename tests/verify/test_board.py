import numpy as np
import pytest
from amaranth.sim import Simulator
from hypothesis import given, settings

from hwmad import HwmadError
from hwmad.export.verilog import to_verilog
from hwmad.folded.core import FoldedCore
from hwmad.link.core import LinkedCore
from hwmad.link.driver import Driver
from hwmad.verify.board.simulated import SimulatedBoard
from hwmad.verify.netlist.netlist import parse_netlist
from hwmad.verify.simulators.stepper import Stepper
from tests.boards import random_codes, right_classes, small_model, uart_levels
from tests.networks import model_of, models


@settings(max_examples=5)
@given(models())
def test_the_simulated_board_gives_plain_arithmetic(model):
    codes = random_codes(model, 20)
    decisions = Driver(SimulatedBoard.parallel(model), model).decide(codes)
    if model.integer.readout == "sign":
        decisions = decisions.reshape(len(codes), -1) @ (1 << np.arange(model.integer.shape[-1]))
    assert decisions.tolist() == right_classes(model, codes)


def test_the_stepper_agrees_with_amaranth_s_simulator_on_every_clock():
    def design():
        core = FoldedCore(small_model(1), fold=20, bus_width=8)
        return LinkedCore(core, small_model(1), clock=4, baud=1)

    frames = b"~\x02\x01abc~\x02\x02\xff\x00\x80" + b"~" * 6
    levels = uart_levels(frames, divisor=4)
    top = design()
    wanted = []

    async def bench(context):
        for level in levels:
            context.set(top.rx, level)
            wanted.append(context.get(top.tx))
            await context.tick()

    simulator = Simulator(top)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    stepper = Stepper(parse_netlist(to_verilog(design(), "top").encode()), ("rx",), "tx")
    assert list(stepper.run(levels[:333]) + stepper.run(levels[333:])) == wanted
    assert wanted.count(0) > 100


def test_a_board_with_other_logic_is_counted_as_disagreeing(monkeypatch):
    model, broken = model_of(([[1, 1]], [0])), model_of(([[1, 1]], [-1]))
    monkeypatch.setattr("hwmad.link.core.short_id", lambda _: 7)
    monkeypatch.setattr("hwmad.link.driver.short_id", lambda _: 7)
    driver = Driver(SimulatedBoard.parallel(broken), model)
    assert driver.predict([[0, 0], [0, 1], [1, 0], [1, 1]]) == ["0", "0", "0", "1"]
    assert driver.disagreements == 2


def test_a_folder_that_is_no_build_is_refused(tmp_path):
    with pytest.raises(HwmadError, match=r"cannot read .*build\.json.*`hwmad build` wrote"):
        SimulatedBoard.built(tmp_path)


def test_a_word_that_is_read_as_it_is_written_gives_its_old_value():
    verilog = b"""
        module top(input clk, input address, input data, input reading, output reg q = 0);
          reg memory [0:1];
          initial begin memory[0] = 0; memory[1] = 0; end
          always @(posedge clk) begin
            memory[address] <= data;
            if (reading) q <= memory[address];
          end
        endmodule"""
    inputs = np.random.default_rng(0).integers(0, 2, (200, 3))
    memory, q, wanted = [0, 0], 0, []
    for address, data, reading in inputs.tolist():
        wanted.append(q)
        if reading:
            q = memory[address]
        memory[address] = data

    stepper = Stepper(parse_netlist(verilog), ("address", "data", "reading"), "q")
    assert list(stepper.run(bytes((inputs @ [1, 2, 4]).tolist()))) == wanted
