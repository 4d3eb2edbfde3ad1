"""The whole datapath of a scanning core, from a beat to a window's result."""

from typing import Any, NamedTuple

from amaranth import Const, Module, Shape, Signal, Value
from amaranth.lib.wiring import Component, In, Member, Out

from hwmad.circuit.scanning.machine import Machine
from hwmad.gateware.names import ENABLE, field_names
from hwmad.gateware.scanning.decision import add_decision
from hwmad.gateware.scanning.network import add_counts
from hwmad.gateware.scanning.position import Beat, add_position
from hwmad.gateware.scanning.rtl import Rtl
from hwmad.gateware.scanning.taps import add_taps
from hwmad.gateware.scanning.totals import add_totals
from hwmad.gateware.widths import check_result_width


class Described(NamedTuple):
    """A datapath's `rtl`, and its ports.

    Attributes
    ----------
    fields
        The nets that must carry the fields of the sample, by index.
    inputs, outputs
        The net for each other port of a `WindowedDatapath` but `en`, by the port's name.
    """

    rtl: Rtl
    fields: dict[int, Signal]
    inputs: dict[str, Signal]
    outputs: dict[str, Value]


def windowed_members(*, video: bool) -> dict[str, Member]:
    """The ports that a `WindowedDatapath` has beside those of any datapath, for `video` or not."""
    members = {"take": In(1), "last": In(1), "closed": Out(1), "closed_last": Out(1)}
    return members | ({"user": In(1), "broken": Out(1)} if video else {})


class ScanningDatapath(Component):
    """A `WindowedDatapath` that is the scanning core `machine`, without its handshake.

    Its latency is `machine.latency` enabled clocks of the `sync` domain.
    """

    def __init__(self, machine: Machine) -> None:
        check_result_width(machine.layout.width)
        self.machine = machine
        members = {
            "x": In(machine.model.encoding.width),
            "y": Out(machine.layout.width),
            "en": In(1),
        }
        super().__init__(members | windowed_members(video=machine.options.framing is not None))

    def elaborate(self, platform: Any) -> Module:
        rtl, fields, inputs, outputs = describe(self.machine)
        m = rtl.module()
        m.d.comb += rtl.en.eq(self.en)
        for index, signal in fields.items():
            offset = self.machine.model.encoding.offsets[index]
            m.d.comb += signal.eq(self.x[offset : offset + len(signal)])
        m.d.comb += [signal.eq(getattr(self, port)) for port, signal in inputs.items()]
        m.d.comb += [getattr(self, port).eq(value) for port, value in outputs.items()]
        return m


def describe(machine: Machine) -> Described:
    """Every net of the datapath of `machine`."""
    rtl = Rtl(Signal(name=ENABLE))
    fields = _fields(machine)
    is_video = machine.options.framing is not None
    inputs = {
        port: Signal(name=f"beat_{port}")
        for port, member in windowed_members(video=is_video).items()
        if member.flow == In
    }
    beat = Beat(take=inputs["take"], last=inputs["last"], user=inputs.get("user"))

    position = add_position(rtl, machine.scan, beat)
    taps = add_taps(rtl, machine, fields, position.coordinates, beat.take)
    counts = add_counts(rtl, machine, taps)

    rtl.comment("The flags travel beside the delay lines' first word, and beside the network.")

    def follow(name: str, flag: Value, stages: range) -> Value:
        return rtl.delayed(name, flag, stages, resets=True)

    counted = machine.stages + 1
    ready_at = counted + 1 + machine.keeps_totals
    opens = follow("window_opens", position.opens, range(1, counted + 1))
    adds = follow("window_adds", position.adds, range(1, counted + 1))
    closed = follow("window_closes", position.closes, range(1, counted + 2))
    ready = follow("window_closes", closed, range(counted + 2, ready_at + 1))
    last = None if is_video else follow("window_last", beat.last, range(1, ready_at + 1))

    totals = add_totals(rtl, machine, counts, opens=opens, adds=adds, closed=closed)
    result = add_decision(rtl, machine, totals, ready=ready, last=last)
    outputs = {
        "y": result.word,
        "closed": result.valid,
        "closed_last": Const(1) if result.last is None else result.last,
    }
    if position.error is not None:
        outputs["broken"] = position.error
    return Described(rtl, fields, inputs, outputs)


def _fields(machine: Machine) -> dict[int, Signal]:
    """A net for each field that the machine reads."""
    fields = machine.model.encoding.fields
    read = {machine.scan.quantities[index].field for index in machine.quantities}
    names = field_names(fields, scanning=True)
    return {
        index: Signal(Shape(field.width, field.signed), name=name)
        for index, (field, name) in enumerate(zip(fields, names, strict=True))
        if index in read
    }
