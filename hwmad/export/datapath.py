"""Make a module of a network's lines of Verilog: alone, or inside the stream's handshake.

`small.py` and `plain.py` print those lines directly. That gives every net its name and its place,
and is several times quicker than passing each gate through Amaranth and Yosys. The handshake is the
`StreamShell` that every core has, so that part does come from Amaranth.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from hwmad.data.encoding import Encoding
from hwmad.export.module import Line, ModuleText, declaration, select, with_waivers
from hwmad.export.verilog import module_text
from hwmad.gateware.axis import AxisPorts
from hwmad.gateware.names import ENABLE
from hwmad.gateware.socket import SOCKET_MODULE

_SOCKET_INSTANCE = re.compile(
    rf"  {SOCKET_MODULE} \S+ +\(\n(?P<connections>(?:    \..*\n)*)  \);\n?"
)
_CONNECTION = re.compile(r"    \.(\w+)\((.*)\),?\n")


@dataclass(frozen=True, kw_only=True)
class PrintedDatapath:
    """A network as lines of Verilog that read named fields, and `clk` and `en` if it has stages.

    Attributes
    ----------
    encoding
        The layout of the input word.
    fields
        The name of each field that the lines read, by its index.
    used_inputs
        The bits of the input word that they read.
    lines
        The declarations and the logic.
    waivers
        The lint rules that must be waived for them.
    result, result_width
        The expression of the output word, and its bits.
    other_inputs, other_results
        For each further port of the datapath, the net that the lines read, or its expression.
    """

    encoding: Encoding
    fields: dict[int, str]
    used_inputs: tuple[int, ...]
    lines: list[str]
    waivers: tuple[str, ...]
    result: str
    result_width: int
    other_inputs: dict[str, str] = field(default_factory=dict)
    other_results: dict[str, str] = field(default_factory=dict)

    def text(self, connections: Mapping[str, str]) -> str:
        """All its text, given what is connected to each port. Field 3 has the port `field3`."""
        lines = ["", "  // The fields of a sample that the network reads."]
        for index, name in self.fields.items():
            field = self.encoding.fields[index]
            wire = declaration("wire", name, field.width, signed=field.signed)
            lines.append(f"  {wire} = {connections[f'field{index}']};")
        if self.other_inputs:
            lines += ["", "  // Whether the beat is taken, and its flags."]
        lines += [f"  wire {net} = {connections[port]};" for port, net in self.other_inputs.items()]

        results = {"y": self.result, **self.other_results}
        lines += [*self.lines, ""]
        lines += [f"  assign {connections[port]} = {value};" for port, value in results.items()]
        return with_waivers([Line("\n".join(lines), self.waivers)])


def combinational_module(datapath: PrintedDatapath) -> ModuleText:
    """The module of a `datapath` that has no stages, with the ports `x` and `y`."""
    encoding = datapath.encoding
    sources = {
        f"field{index}": select(
            "x", encoding.width, encoding.offsets[index], encoding.fields[index].width
        )
        for index in datapath.fields
    }
    ports = {
        "x": Line(f"  {declaration('input', 'x', encoding.width)};", ("UNUSED",)),
        "y": Line(f"  {declaration('output', 'y', datapath.result_width)};"),
    }
    return ModuleText(ports=ports, body=datapath.text(sources | {"y": "y"}))


def streaming_module(top: AxisPorts, datapath: PrintedDatapath) -> ModuleText:
    """The module of `top`, with the `datapath` in place of the `Socket` that its shell holds."""
    shell = module_text(top, taken=datapath.fields.values(), inline=True)
    socket = _SOCKET_INSTANCE.search(shell.body)
    assert socket, "Yosys writes an instance with one connection on each line"
    connections = dict(_CONNECTION.findall(socket["connections"]))
    assert connections["en"] == ENABLE, "the printed registers read the enable by this name"

    handshake = (shell.body[: socket.start()] + shell.body[socket.end() :]).rstrip()
    heading = (
        f"  // The handshake. The network below it gives `y`, and moves while `{ENABLE}` is high."
    )
    body = f"{heading}\n{handshake}\n\n{datapath.text(connections)}"
    return ModuleText(ports=shell.ports, body=body)
