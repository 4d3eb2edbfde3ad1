"""A stand-in for a datapath whose Verilog is printed separately, as `export/datapath.py` does."""

from collections.abc import Iterable, Mapping
from typing import Any

from amaranth import Instance, Module
from amaranth.lib.wiring import Component, In, Member, Out

from hwmad.data.encoding import Encoding

SOCKET_MODULE = "hwmad_socket"
"""No module of this name exists. Its one instance is replaced by the datapath's text."""


class Socket(Component):
    """Holds a datapath's place in a `StreamShell`, as an instance with a port for each field.

    Parameters
    ----------
    encoding
        The layout of the input word.
    fields
        The indices of the fields that the datapath reads. Field 3 gets the port `field3`.
    result_width
        The bits of the output word.
    others
        The ports of a special kind of datapath. The instance has them too.

    Attributes
    ----------
    x, y, en
        As in `Datapath`. The instance has `y` and `en` too.
    """

    def __init__(
        self,
        encoding: Encoding,
        fields: Iterable[int],
        result_width: int,
        others: Mapping[str, Member],
    ) -> None:
        self._others = others
        self._encoding = encoding
        self._fields = tuple(fields)
        super().__init__({"x": In(encoding.width), "y": Out(result_width), "en": In(1), **others})

    def elaborate(self, platform: Any) -> Module:
        ports = [("i", "en", self.en), ("o", "y", self.y)]
        for name, member in self._others.items():
            ports.append(("i" if member.flow == In else "o", name, getattr(self, name)))
        for index in self._fields:
            offset = self._encoding.offsets[index]
            bits = self.x[offset : offset + self._encoding.fields[index].width]
            ports.append(("i", f"field{index}", bits))

        m = Module()
        m.submodules.socket = Instance(SOCKET_MODULE, *ports)
        return m
