"""A streaming core under the port names that Verilog designs expect."""

from typing import Any, NamedTuple

from amaranth import Cat, ClockDomain, Module, Value
from amaranth.lib.wiring import Component, Flow, In, Out, PureInterface

from hwmad.gateware.stream import StreamShell

_PAYLOAD = ("s_axis_tdata", "s_axis_tlast", "s_axis_tuser")


class _InnerPort(NamedTuple):
    """The signal of the core that a flat port is wired to, and its direction."""

    flow: Flow
    value: Value


class AxisPorts(Component):
    """Gives a core flat AXI4-Stream ports. It is only wiring, and changes no latency or throughput.

    Parameters
    ----------
    core
        The core to wrap.
    **interfaces
        Other interfaces of the core to bring out. Given `s_axil=bus`, the bus's member `awaddr`
        becomes the port `s_axil_awaddr`, and so on.

    Attributes
    ----------
    clk, rst : In(1)
        The clock and the synchronous reset of the core's `sync` domain.
    s_axis_tdata, s_axis_tvalid, s_axis_tready, s_axis_tlast
        The stream `core.i`. With video framing, it has `s_axis_tuser` too.
    m_axis_tdata, m_axis_tvalid, m_axis_tready, m_axis_tlast
        The stream `core.o`.
    framing_error : Out(1)
        The core's own. It is present only if the core has a bus width, or video framing.
    """

    def __init__(self, core: StreamShell, **interfaces: PureInterface) -> None:
        self.core = core
        self._inner = _stream_ports("s_axis", core.i, In)
        if core.is_video:
            self._inner["s_axis_tuser"] = _InnerPort(In, core.i.p.user)
        self._inner |= _stream_ports("m_axis", core.o, Out)
        if core.bus_width or core.is_video:
            self._inner["framing_error"] = _InnerPort(Out, core.framing_error)
        for prefix, interface in interfaces.items():
            for path, member, value in interface.signature.flatten(interface):
                self._inner["_".join((prefix, *path))] = _InnerPort(member.flow, value)

        members = {name: flow(len(value)) for name, (flow, value) in self._inner.items()}
        super().__init__({"clk": In(1), "rst": In(1), **members})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain()
        domain.clk = self.clk
        domain.rst = self.rst
        m.submodules.stream = self.core

        for name, inner in self._inner.items():
            port = getattr(self, name)
            if inner.flow == Out:
                m.d.comb += port.eq(inner.value)
            elif name not in _PAYLOAD:
                m.d.comb += inner.value.eq(port)

        # The payload is driven in one piece, for Icarus's sake. Where a net is driven in parts,
        # Icarus converts the whole of it for each bit that is read.
        payload = [getattr(self, name) for name in _PAYLOAD if name in self._inner]
        m.d.comb += self.core.i.payload.eq(Cat(payload))
        return m


def _stream_ports(prefix: str, stream: PureInterface, flow: Flow) -> dict[str, _InnerPort]:
    return {
        f"{prefix}_tdata": _InnerPort(flow, stream.p.data),
        f"{prefix}_tvalid": _InnerPort(flow, stream.valid),
        f"{prefix}_tready": _InnerPort(flow.flip(), stream.ready),
        f"{prefix}_tlast": _InnerPort(flow, stream.p.last),
    }
