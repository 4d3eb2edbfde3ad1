"""A board without the hardware: its gates, run clock by clock at the UART's pins."""

from pathlib import Path
from typing import Any, Self

from amaranth import Cat, Module
from amaranth.lib.wiring import Component, In, Out

from hwmad.circuit.circuit import Circuit
from hwmad.circuit.plan import plan
from hwmad.export.verilog import to_verilog
from hwmad.folded.core import FoldedCore
from hwmad.fpga.flow import MODULE, VERILOG
from hwmad.fpga.record import read_build
from hwmad.gateware.stream import StreamShell
from hwmad.gateware.widths import check_width
from hwmad.link.core import LinkedCore
from hwmad.link.protocol import DEFAULT_BAUD, Description
from hwmad.link.uart import MIN_DIVISOR
from hwmad.logic.literals import FALSE
from hwmad.model.model import Model
from hwmad.verify.board.pins import PinPort
from hwmad.verify.netlist.netlist import Netlist, parse_netlist, read_netlist
from hwmad.verify.simulators.stepper import Stepper

_RX, _RST = 1, 2
_CLOCK = MIN_DIVISOR * DEFAULT_BAUD  # The slowest that the UART allows, as each clock costs time.


class SimulatedBoard(PinPort):
    """`netlist` is that of a `LinkedCore`."""

    def __init__(self, netlist: Netlist, description: Description) -> None:
        super().__init__(description)
        self._stepper = Stepper(netlist, ("rx", "rst"), "tx")

    @classmethod
    def built(cls, folder: Path) -> Self:
        """The very Verilog that a build's bitstream was made from."""
        description = read_build(folder).link
        return cls(read_netlist(folder / VERILOG), description)

    @classmethod
    def folded(cls, model: Model, fold: int) -> Self:
        design = LinkedCore(
            FoldedCore(model, fold=fold, bus_width=8), model, clock=_CLOCK, baud=DEFAULT_BAUD
        )
        return cls(parse_netlist(to_verilog(design, MODULE).encode()), design.description)

    @classmethod
    def parallel(cls, model: Model, *, clock: int = _CLOCK) -> Self:
        """The planned gates go straight into the netlist: by way of Verilog, thousands of units take half a minute."""
        circuit = plan(model)
        check_width(
            len(circuit.used_inputs), "the simulated board's sample", "no board could store it"
        )
        top = _Socketed(model, circuit, clock)
        netlist = parse_netlist(to_verilog(top, MODULE).encode())
        wires = {0: FALSE} | dict(
            zip((1 + bit for bit in circuit.used_inputs), netlist.outputs["held"], strict=False)
        )
        for node in circuit.nodes:
            wires[node.wire] = netlist.graph.lookup(
                node.table, [wires[wire] for wire in node.inputs]
            )
        result = (wires[literal >> 1] ^ literal & 1 for literal in circuit.outputs)
        plugged = dict(zip(netlist.inputs["result"], result, strict=True))
        following = netlist.graph.substitute(list(netlist.registers.values()), plugged)
        netlist.registers = dict(zip(netlist.registers, following, strict=True))
        return cls(netlist, top.design.description)

    def reset(self) -> None:
        self.drive(bytes([_RX | _RST]))

    def tick(self, rx: bytes) -> bytes:
        return self._stepper.run(rx)

    def close(self) -> None:
        """There is nothing to release."""


class _Socketed(Component):
    """A linked core whose logic is outside it, from `held` to `result`.

    `held` changes only with a whole sample, so that the simulator does not work through the logic for every byte.
    """

    def __init__(self, model: Model, circuit: Circuit, clock: int) -> None:
        self._used, outputs = circuit.used_inputs, len(circuit.outputs)
        self._socket = _Socket({"x": In(circuit.input_width), "y": Out(outputs), **_HANDSHAKE})
        shell = StreamShell(self._socket, latency=1, used_inputs=self._used, bus_width=8)
        self.design = LinkedCore(shell, model, clock=clock, baud=DEFAULT_BAUD)
        super().__init__(
            {"rx": In(1), "tx": Out(1), "held": Out(len(self._used) or 1), "result": In(outputs)}
        )

    def elaborate(self, platform: Any) -> Module:
        m, socket = Module(), self._socket
        m.submodules.design = design = self.design
        m.d.comb += [
            design.rx.eq(self.rx),
            self.tx.eq(design.tx),
            socket.y.eq(self.result),
            socket.ready.eq(1),
        ]
        with m.If(socket.start):
            m.d.sync += self.held.eq(Cat(socket.x[bit] for bit in self._used))
        return m


_HANDSHAKE = {"en": In(1), "start": In(1), "ready": Out(1)}


class _Socket(Component):
    def elaborate(self, platform: Any) -> Module:
        return Module()
