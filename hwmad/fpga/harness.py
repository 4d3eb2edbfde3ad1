"""The Verilog wrapper in which a core is timed.

It puts a register on every port, so that all of the core's paths are timed. The input registers
form one shift register, so the wrapper needs only two pins, however wide the core is.
"""

from hwmad.fpga.report import JsonModule


def used_input_nets(module: JsonModule) -> list[int]:
    """The nets of the input ports of `module` that anything reads, apart from the clock."""
    connected = set()
    for instance in module["cells"].values():
        for nets in instance["connections"].values():
            connected.update(nets)

    inputs = []
    for name, port in module["ports"].items():
        if port["direction"] == "output":
            connected.update(port["bits"])  # An input may go straight to an output.
        elif port["direction"] == "input" and name != "clk":
            inputs += port["bits"]
    return [net for net in inputs if net in connected]


def harness_verilog(top: str, module: JsonModule) -> str:
    """The module `{top}_harness`, around an instance of `top`, whose netlist is `module`."""
    nets = used_input_nets(module)
    sources = {net: f"source[{index}]" for index, net in enumerate(nets)}
    lines = [
        f"module {top}_harness(input clk, input serial);",
        f"  (* keep *) reg [{len(sources)}:0] source;",
        "  always @(posedge clk) source <= {source, serial};",
    ]

    connections = []
    for name, port in module["ports"].items():
        if port["direction"] == "output":
            top_bit = len(port["bits"]) - 1
            lines += [
                f"  wire [{top_bit}:0] from_{name};",
                f"  (* keep *) reg [{top_bit}:0] seen_{name};",
                f"  always @(posedge clk) seen_{name} <= from_{name};",
            ]
            connections.append(f".{name}(from_{name})")
        elif name == "clk":
            connections.append(".clk(clk)")
        else:
            bits = [sources.get(net, "1'b0") for net in reversed(port["bits"])]
            concatenation = "{" + ", ".join(bits) + "}"
            connections.append(f".{name}({concatenation})")

    lines += [f"  {top} core({', '.join(connections)});", "endmodule"]
    return "\n".join(lines)
