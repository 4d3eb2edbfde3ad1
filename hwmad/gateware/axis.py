"""A streaming core under the port names that Verilog designs expect."""

from typing import Any

from amaranth import Cat, ClockDomain, Module, Value
from amaranth.lib.wiring import Component, In, Out

from hwmad.gateware.stream import StreamShell


class AxisPorts(Component):
    """`core` with flat ports: `clk`, `rst`, `s_axis_t*`, `m_axis_t*` and, if it has a bus width, `framing_error`.

    Each of `interfaces` is brought out too: member `awaddr` of `s_axil=...` becomes port `s_axil_awaddr`.
    """

    def __init__(self, core: StreamShell, **interfaces: Any) -> None:
        self.core = core
        self._inner: dict[str, tuple[Any, Value]] = {}
        for prefix, stream, forward, back in (
            ("s_axis", core.i, In, Out),
            ("m_axis", core.o, Out, In),
        ):
            self._inner |= {
                f"{prefix}_tdata": (forward, stream.p.data),
                f"{prefix}_tvalid": (forward, stream.valid),
                f"{prefix}_tready": (back, stream.ready),
                f"{prefix}_tlast": (forward, stream.p.last),
            }
        if core.bus_width:
            self._inner["framing_error"] = (Out, core.framing_error)
        for prefix, interface in interfaces.items():
            for path, member, value in interface.signature.flatten(interface):
                self._inner["_".join((prefix, *path))] = (member.flow, value)
        members = {name: flow(len(value)) for name, (flow, value) in self._inner.items()}
        super().__init__({"clk": In(1), "rst": In(1), **members})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain()
        domain.clk, domain.rst = self.clk, self.rst
        m.submodules.stream = self.core
        for name, (flow, inner) in self._inner.items():
            port = getattr(self, name)
            if name not in ("s_axis_tdata", "s_axis_tlast"):
                m.d.comb += inner.eq(port) if flow == In else port.eq(inner)
        # In one piece: Icarus converts the whole of a net that is driven in parts, for each bit that is read from it.
        m.d.comb += self.core.i.payload.eq(Cat(self.s_axis_tdata, self.s_axis_tlast))
        return m
