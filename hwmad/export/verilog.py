"""Any Amaranth component as one Verilog-2005 module."""

import re
from typing import Any

from amaranth.back import rtlil
from amaranth.hdl import Cat, Fragment, IOBufferInstance, IOPort, Signal
from amaranth.hdl._ir import PortDirection
from amaranth.lib.wiring import In

from hwmad.builtin_yosys import run_builtin_yosys
from hwmad.export.tidy import tidy
from hwmad.gateware.widths import MOST_BITS


def to_verilog(component: Any, name: str) -> str:
    """The component's members are the ports, in their order, followed by any clock and reset that it needs.

    The text has continuous assignments and clocked blocks only, so no simulator leaves an output unknown until an
    input changes. It holds no path or version, and does not depend on which Yosys is on PATH.
    """
    ports = {
        "__".join(map(str, path)): (
            value,
            PortDirection.Input if member.flow == In else PortDirection.Output,
        )
        for path, member, value in component.signature.flatten(component)
    }
    top = _flattened(Fragment.get(component, None))
    wide = {port: signal for port, (signal, _) in ports.items() if len(signal) > MOST_BITS}
    narrow = {port: entry for port, entry in ports.items() if port not in wide}
    for port, signal in wide.items():
        narrow |= _enter_in_pieces(top, port, signal)
    _unname_wide_signals(top)

    design = rtlil.convert(top, name, ports=narrow, emit_src=False)
    for port, signal in wide.items():
        design = _join_pieces(design, port, len(signal))
    script = f"read_rtlil <<rtlil\n{design}\nrtlil\nproc -norom -noopt\nmemory_collect\nwrite_verilog -noattr"
    done = run_builtin_yosys(script)
    if done.returncode:
        raise RuntimeError(f"Amaranth's Yosys failed: {done.stderr}")
    return tidy(done.stdout, name, list(ports))


def _flattened(top: Any) -> Any:
    """With one module in the file, no inner name can clash with the user's. Primitives and memories stay cells."""
    pending, top.subfragments = top.subfragments[::-1], []
    while pending:
        fragment, name, source = pending.pop()
        if type(fragment) is Fragment:
            top.add_domains(fragment.domains.values())
            for domain, statements in fragment.statements.items():
                top.add_statements(domain, statements)
            pending += fragment.subfragments[::-1]
        else:
            top.add_subfragment(fragment, name, src_loc=source)
    return top


def _enter_in_pieces(top: Any, port: str, signal: Signal) -> dict[str, tuple[Any, PortDirection]]:
    """Drive a wide input from several I/O ports, whose bits Amaranth does not count with those of other inputs."""
    ports, pieces = {}, []
    for start in range(0, len(signal), MOST_BITS):
        pin = IOPort(min(MOST_BITS, len(signal) - start), name=f"{port}__from{start}")
        pieces.append(Signal(len(pin), name=""))
        top.add_subfragment(IOBufferInstance(pin, i=pieces[-1]))
        ports[pin.name] = (pin, PortDirection.Input)
    top.add_statements("comb", signal.eq(Cat(pieces)))
    return ports


def _unname_wide_signals(top: Any) -> None:
    """Amaranth declares no wire for a signal that has no name. Each wide one only passes the input on."""
    for statement in top.statements.get("comb", ()):
        target = getattr(statement, "lhs", None)
        if isinstance(target, Signal) and len(target) > MOST_BITS:
            target.name = ""


def _join_pieces(design: str, port: str, width: int) -> str:
    """In RTLIL, make the pieces of a wide input plain wires, and slices of one port."""

    def as_slice(piece: re.Match[str]) -> str:
        size, position, wire, start = int(piece[1]), piece[2], piece[3], int(piece[4])
        whole = f"wire width {width} input {position} \\{port}\n" if start == 0 else ""
        return (
            f"{whole}wire width {size} {wire}\nconnect {wire} \\{port} [{start + size - 1}:{start}]"
        )

    return re.sub(rf"wire width (\d+) input (\d+) +(\\{port}__from(\d+))", as_slice, design)
