"""What a netlist consists of: gates in order, registers and memories, all on one clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hwmad.export.manifest import Port
from hwmad.verify.netlist.graph import Graph


@dataclass(frozen=True)
class Read:
    """A memory's read port, which has no clock.

    Attributes
    ----------
    address
        The literals of the address.
    data
        The leaves that carry the word that is read. They come after `address` in the graph, so
        that one pass over the nets can evaluate both.
    """

    address: list[int]
    data: list[int]


@dataclass(frozen=True)
class Write:
    """A memory's write port.

    Attributes
    ----------
    address, data
        The literals of the address, and of the word to write there.
    enable
        A literal for each bit of `data`, which says whether to write that bit.
    has_x
        Whether an x is wired to the port, other than as the choice of a multiplexer at its very
        pins. Yosys puts one there for the clocks on which nothing is written.
    """

    address: list[int]
    data: list[int]
    enable: list[int]
    has_x: bool = False


@dataclass(frozen=True, eq=False)
class Memory:
    """A memory and its ports.

    Attributes
    ----------
    contents
        The initial contents, with a row for each word. A bit is 0, 1, or `UNKNOWN` if it has no
        initial value.
    offset
        The address of the first row.
    reads, writes
        The ports. If two write the same bit on one clock, the later in the list wins.
    """

    contents: NDArray[np.uint8]
    offset: int
    reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)


@dataclass(eq=False)
class Netlist:
    """All that can affect a module's outputs. The rising edge of `clk` clocks all of it.

    Attributes
    ----------
    name
        The module's name.
    graph
        The gates. All the literals below are this graph's.
    noise
        The leaf that is read in place of any x, z or net with no driver.
    has_x
        Whether an x, a z or a net with no driver is wired to an output or a register, even through
        gates that would mask it.
    inputs, outputs
        The literals of each port, lowest bit first. Those of the inputs are leaves.
    registers
        For the leaf of each one-bit register, the literal that it takes on the next clock.
    initial
        For the leaf of each register that has one, its value at power-up.
    memories
        The memories.
    words
        The registers' leaves as the file groups them, lowest bit first. It is only a hint.
    """

    name: str
    graph: Graph
    noise: int
    has_x: bool = False
    inputs: dict[str, list[int]] = field(default_factory=dict)
    outputs: dict[str, list[int]] = field(default_factory=dict)
    registers: dict[int, int] = field(default_factory=dict)
    initial: dict[int, int] = field(default_factory=dict)
    memories: list[Memory] = field(default_factory=list)
    words: list[list[int]] = field(default_factory=list)

    def port_fault(self, ports: Iterable[Port], ignoring: Iterable[str] = ()) -> str | None:
        """The first way in which the netlist's ports differ from `ports`, or None if they agree.

        The outputs that are named in `ignoring` do not count.
        """
        outputs = self.outputs.keys() - set(ignoring)
        wanted = {f"{port.direction} {port.name}": port.width for port in ports}
        actual = {f"input {name}": len(bits) for name, bits in self.inputs.items()}
        actual |= {
            f"output {name}": len(bits) for name, bits in self.outputs.items() if name in outputs
        }
        for port in wanted | actual:
            if actual.get(port) != wanted.get(port):
                return (
                    f"{port} has {actual.get(port, 'no')} bits, "
                    f"and should have {wanted.get(port, 'none')}"
                )
        return None
