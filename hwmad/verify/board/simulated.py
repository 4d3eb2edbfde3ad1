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
from hwmad.gateware.core import Core
from hwmad.gateware.stream import StreamShell
from hwmad.gateware.widths import check_width
from hwmad.link.core import LinkedCore
from hwmad.link.protocol import DEFAULT_BAUD, Description
from hwmad.link.uart import MIN_DIVISOR
from hwmad.logic.literals import FALSE, is_inverted, negate, wire_of
from hwmad.model.model import Model
from hwmad.verify.board.pins import PinPort
from hwmad.verify.netlist.netlist import parse_netlist, read_netlist
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.simulators.stepper import Stepper

# The stepper drives these inputs from the bits of a byte, the first from bit 0.
_INPUTS = ("rx", "rst")
_RESET_WITH_RX_IDLE = bytes([0b11])

# Each simulated clock costs time, so this is the slowest clock that the UART allows.
_CLOCK = MIN_DIVISOR * DEFAULT_BAUD


class SimulatedBoard(PinPort):
    """A `ByteStream` to a simulated board. Make one with one of its class methods.

    Parameters
    ----------
    netlist
        The netlist of a `LinkedCore`.
    description
        That core's description.
    """

    def __init__(self, netlist: Netlist, description: Description) -> None:
        super().__init__(description)
        self._stepper = Stepper(netlist, _INPUTS, "tx")

    @classmethod
    def built(cls, folder: Path) -> Self:
        """A board that runs the very Verilog from which the bitstream in `folder` was made."""
        description = read_build(folder).link
        return cls(read_netlist(folder / VERILOG), description)

    @classmethod
    def folded(cls, model: Model, fold: int) -> Self:
        """A board with a folded core for `model`, which takes a sample every `fold` clocks."""
        return cls._around(FoldedCore(model, fold=fold, bus_width=8), model)

    @classmethod
    def scanning(cls, model: Model) -> Self:
        """A board with the portable core of a scanning `model`."""
        return cls._around(Core(model), model)

    @classmethod
    def _around(cls, core: StreamShell, model: Model) -> Self:
        design = LinkedCore(core, model, clock=_CLOCK, baud=DEFAULT_BAUD)
        return cls(_netlist_of(design), design.description)

    @classmethod
    def parallel(cls, model: Model, *, clock: int = _CLOCK) -> Self:
        """A board with a parallel core for `model`, and a clock of `clock` hertz.

        Only the link and the handshake go through Verilog. The network's planned gates are put
        straight into the netlist, since by way of Verilog thousands of units take half a minute.
        So this board does not run the core that `hwmad emit` writes.
        """
        circuit = plan(model)
        check_width(
            len(circuit.used_inputs), "the simulated board's sample", "no board could store it"
        )
        top = _LinkWithoutNetwork(model, circuit, clock)
        netlist = _netlist_of(top)
        _insert_network(netlist, circuit)
        return cls(netlist, top.design.description)

    def reset(self) -> None:
        """Hold the board's reset for one clock."""
        self.drive(_RESET_WITH_RX_IDLE)

    def tick(self, rx: bytes) -> bytes:
        """Run a clock for each level of the board's pin `rx`, and return the levels of `tx`."""
        return self._stepper.run(rx)

    def close(self) -> None:
        """There is nothing to release."""


def _netlist_of(design: Component) -> Netlist:
    return parse_netlist(to_verilog(design, MODULE).encode())


def _insert_network(netlist: Netlist, circuit: Circuit) -> None:
    """Put the circuit between `held` and `result` in the netlist of a `_LinkWithoutNetwork`."""
    # For each wire of the circuit, its literal in the netlist. Wire 0 is the constant, and the
    # circuit's inputs come next. `held` has one spare bit if no input is used.
    literals = {0: FALSE}
    for bit, held in zip(circuit.used_inputs, netlist.outputs["held"], strict=False):
        literals[1 + bit] = held
    for node in circuit.nodes:
        inputs = [literals[wire] for wire in node.inputs]
        literals[node.wire] = netlist.graph.lookup(node.table, inputs)

    outputs = [negate(literals[wire_of(output)], is_inverted(output)) for output in circuit.outputs]
    replacements = dict(zip(netlist.inputs["result"], outputs, strict=True))

    # Only registers read `result`, so nothing else needs to be rewired.
    next_values = netlist.graph.substitute(list(netlist.registers.values()), replacements)
    netlist.registers = dict(zip(netlist.registers, next_values, strict=True))


class _LinkWithoutNetwork(Component):
    """A `LinkedCore` whose network is left outside it.

    Attributes
    ----------
    rx : In(1)
        The UART's receive line.
    tx : Out(1)
        The UART's transmit line.
    held : Out(len(circuit.used_inputs))
        The bits of the sample that the network reads. They change only with a whole sample, so that
        the simulator does not work through the network for every byte.
    result : In(len(circuit.outputs))
        The network's output for `held`.
    design : LinkedCore
        The core inside. This is not a port.
    """

    def __init__(self, model: Model, circuit: Circuit, clock: int) -> None:
        self._used_inputs = circuit.used_inputs
        self._datapath = _EmptyDatapath(circuit.input_width, len(circuit.outputs))
        shell = StreamShell(self._datapath, latency=1, used_inputs=self._used_inputs, bus_width=8)
        self.design = LinkedCore(shell, model, clock=clock, baud=DEFAULT_BAUD)
        super().__init__(
            {
                "rx": In(1),
                "tx": Out(1),
                "held": Out(max(1, len(self._used_inputs))),
                "result": In(len(circuit.outputs)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.design = design = self.design
        datapath = self._datapath
        m.d.comb += [
            design.rx.eq(self.rx),
            self.tx.eq(design.tx),
            datapath.y.eq(self.result),
            datapath.ready.eq(1),
        ]
        with m.If(datapath.start):
            m.d.sync += self.held.eq(Cat(datapath.x[bit] for bit in self._used_inputs))
        return m


class _EmptyDatapath(Component):
    """The ports that a `StreamShell` wants of its datapath. The enclosing design drives them.

    Attributes
    ----------
    x : In(input_width)
        The sample.
    y : Out(output_width)
        The result.
    en : In(1)
        Low while the shell is stalled.
    start : In(1)
        High on the clock on which `x` has a whole sample.
    ready : Out(1)
        Whether the shell may take beats.
    """

    def __init__(self, input_width: int, output_width: int) -> None:
        super().__init__(
            {
                "x": In(input_width),
                "y": Out(output_width),
                "en": In(1),
                "start": In(1),
                "ready": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        return Module()
