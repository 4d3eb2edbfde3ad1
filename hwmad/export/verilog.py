"""Any Amaranth component as one Verilog-2005 module.

Amaranth writes RTLIL, its own small Yosys turns that into Verilog, and `tidy` cleans the result.

An input may be wider than Amaranth allows (see `gateware/widths.py`). Such an input is given to
Amaranth in pieces, which are joined again in the RTLIL.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from amaranth.back import rtlil
from amaranth.hdl import Cat, Fragment, IOBufferInstance, IOPort, Signal, Value

# This is private, but `rtlil.convert` has no public way to take the ports of a bare Fragment.
from amaranth.hdl._ir import PortDirection
from amaranth.lib.wiring import Component, In

from hwmad.builtin_yosys import run_builtin_yosys
from hwmad.export.module import ModuleText
from hwmad.export.tidy import tidy
from hwmad.gateware.widths import MOST_BITS


class _Port(NamedTuple):
    """A port, as `rtlil.convert` takes it."""

    value: Signal | IOPort
    direction: PortDirection


def to_verilog(component: Component, name: str) -> str:
    """The text of `component` as the module `name`.

    Its members are the ports, in their order, followed by any clock and reset that it needs.

    The text has only continuous assignments and clocked blocks, so no simulator leaves an output
    unknown until an input changes. It holds no path or version, and does not depend on which Yosys
    is on PATH.
    """
    return module_text(component).named(name)


def module_text(
    component: Component, *, taken: Collection[str] = (), inline: bool = False
) -> ModuleText:
    """As `to_verilog`, for a module that is named later. `taken` and `inline` are as in `tidy`."""
    ports = _ports_of(component)
    top = Fragment.get(component, None)
    _flatten(top)

    wide = {port: signal for port, (signal, _) in ports.items() if len(signal) > MOST_BITS}
    narrow = {port: entry for port, entry in ports.items() if port not in wide}
    for port, signal in wide.items():
        narrow |= _split_input(top, port, signal)
    _unname_wide_signals(top)

    design = rtlil.convert(top, "top", ports=narrow, emit_src=False)
    for port, signal in wide.items():
        design = _join_pieces(design, port, len(signal))
    return tidy(_rtlil_to_verilog(design), list(ports), taken=taken, inline=inline)


def _ports_of(component: Component) -> dict[str, _Port]:
    ports = {}
    for path, member, value in component.signature.flatten(component):
        direction = PortDirection.Input if member.flow == In else PortDirection.Output
        signal = Value.cast(value)  # A stream's payload is a view of a signal.
        ports["__".join(map(str, path))] = _Port(signal, direction)
    return ports


def _flatten(top: Fragment) -> None:
    """Move the logic of every submodule into `top`. Primitives and memories stay instances.

    With one module in the file, no inner module's name can clash with one of the user's.
    """
    pending = top.subfragments[::-1]  # A stack, reversed so that they come off it in order.
    top.subfragments = []
    while pending:
        fragment, name, source = pending.pop()
        if type(fragment) is Fragment:  # Primitives and memories are subclasses of Fragment.
            top.add_domains(fragment.domains.values())
            for domain, statements in fragment.statements.items():
                top.add_statements(domain, statements)
            pending += fragment.subfragments[::-1]
        else:
            top.add_subfragment(fragment, name, src_loc=source)


def _split_input(top: Fragment, port: str, signal: Signal) -> dict[str, _Port]:
    """Drive a wide input from several I/O ports, and return those.

    Amaranth does not count the bits of I/O ports with those of other inputs.
    """
    ports = {}
    pieces = []
    for start in range(0, len(signal), MOST_BITS):
        width = min(MOST_BITS, len(signal) - start)
        pin = IOPort(width, name=f"{port}__from{start}")
        piece = Signal(width, name="")
        top.add_subfragment(IOBufferInstance(pin, i=piece))
        ports[pin.name] = _Port(pin, PortDirection.Input)
        pieces.append(piece)
    top.add_statements("comb", signal.eq(Cat(pieces)))
    return ports


def _unname_wide_signals(top: Fragment) -> None:
    """Keep Amaranth from declaring wires that are too wide: it declares none for a nameless signal.

    Nothing is lost, since each wide signal only passes the input on.
    """
    for statement in top.statements.get("comb", ()):
        target = getattr(statement, "lhs", None)  # Only assignments have one.
        if isinstance(target, Signal) and len(target) > MOST_BITS:
            target.name = ""


def _join_pieces(design: str, port: str, width: int) -> str:
    """In RTLIL, turn the pieces of a wide input into plain wires that are slices of one port."""
    declaration = (
        r"wire width (?P<width>\d+) input (?P<position>\d+) +"
        rf"(?P<wire>\\{port}__from(?P<start>\d+))"
    )

    def as_slice(piece: re.Match[str]) -> str:
        low = int(piece["start"])
        high = low + int(piece["width"]) - 1
        lines = []
        if low == 0:  # The whole port takes the place of its first piece.
            lines.append(f"wire width {width} input {piece['position']} \\{port}")
        lines.append(f"wire width {piece['width']} {piece['wire']}")
        lines.append(f"connect {piece['wire']} \\{port} [{high}:{low}]")
        return "\n".join(lines)

    return re.sub(declaration, as_slice, design)


def _rtlil_to_verilog(design: str) -> str:
    script = [
        f"read_rtlil <<rtlil\n{design}\nrtlil",
        "proc -norom -noopt",  # Processes become multiplexers, so no `always @*` is written.
        "memory_collect",
        "write_verilog -noattr",
    ]
    done = run_builtin_yosys("\n".join(script))
    if done.returncode:
        raise RuntimeError(f"Amaranth's Yosys failed: {done.stderr}")
    return done.stdout
