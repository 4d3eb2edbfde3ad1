"""Logic as an ordered list of named nets, which can be both elaborated and printed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import NamedTuple

from amaranth import Const, Module, Mux, Shape, Signal, Value
from amaranth.lib.memory import Memory

from hwmad.circuit.circuit import Circuit
from hwmad.gateware.logic import Logic
from hwmad.gateware.names import register_name


class Comment(NamedTuple):
    """The `text` that heads the items after it."""

    text: str


class Wire(NamedTuple):
    """A `signal` that always carries a `value`."""

    signal: Signal
    value: Value


class Register(NamedTuple):
    """The declaration of a `signal` that a `Load` or a `Ram` drives."""

    signal: Signal


@dataclass(frozen=True, eq=False, kw_only=True)
class Load:
    """A `register` takes the constant `cleared` on `clear`, or else the `value` on `enable`."""

    register: Signal
    value: Value
    enable: Value
    clear: Value | None = None
    cleared: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Ram:
    """A memory with this `name`, of `depth` words that start as 0.

    On `enable`, it stores `written` at `write_address`. The register `word` then takes what is at
    `read_address`, which must be another.
    """

    name: str
    depth: int
    enable: Value
    write_address: Signal
    written: Value
    read_address: Signal
    word: Signal


@dataclass(frozen=True, eq=False, kw_only=True)
class Planned:
    """A planned `circuit`. Its `inputs` and `outputs` are given by the places of their lowest bits.

    Its registers, if it has any, move on the enable `en`.
    """

    circuit: Circuit
    inputs: Mapping[int, Signal]
    outputs: Mapping[int, Signal]


Item = Comment | Wire | Register | Load | Ram | Planned


class Rtl:
    """A list of nets, in which each is declared before it is read.

    Parameters
    ----------
    en
        The signal that is high on each clock on which the pipeline moves.

    Attributes
    ----------
    items
        What has been added so far.
    """

    def __init__(self, en: Signal) -> None:
        self.en = en
        self.items: list[Item] = []

    def comment(self, text: str) -> None:
        """Begin a section with this `text`."""
        self.items.append(Comment(text))

    def wire(self, name: str, value: Value, shape: Shape | None = None) -> Signal:
        """A net that carries `value` under this `name`, and has its shape unless one is given."""
        signal = Signal(shape or value.shape(), name=name)
        self.items.append(Wire(signal, value))
        return signal

    def register(self, name: str, shape: Shape, *, resets: bool = False, init: int = 0) -> Signal:
        """Declare a register with this `name` and `shape`, which `load` must then drive.

        It powers up as `init`, and if it `resets`, a reset gives it that value too.
        """
        signal = Signal(shape, name=name, init=init, reset_less=not resets)
        self.items.append(Register(signal))
        return signal

    def load(
        self,
        register: Signal,
        value: Value,
        enable: Value,
        *,
        clear: Value | None = None,
        cleared: int = 0,
    ) -> None:
        """Drive a `register`. `value`, `enable`, `clear` and `cleared` are as in `Load`."""
        load = Load(register=register, value=value, enable=enable, clear=clear, cleared=cleared)
        self.items.append(load)

    def delayed(
        self, name: str, value: Value, stages: Iterable[int], *, resets: bool = False
    ) -> Value:
        """The `value` after a register at the end of each of these pipeline `stages`.

        The registers are named after `name`, and have a reset if `resets` is true.
        """
        for stage in stages:
            register = self.register(register_name(name, stage), value.shape(), resets=resets)
            self.load(register, value, self.en)
            value = register
        return value

    def planned(
        self, circuit: Circuit, inputs: Mapping[int, Signal], outputs: Mapping[int, Signal]
    ) -> None:
        """Drive the `outputs` with a `circuit` that reads the `inputs`. See `Planned`."""
        self.items.append(Planned(circuit=circuit, inputs=inputs, outputs=outputs))

    def module(self) -> Module:
        """All of it as an Amaranth module, in the `sync` domain."""
        m = Module()
        for item in self.items:
            match item:
                case Wire(signal, value):
                    m.d.comb += signal.eq(value)
                case Load():
                    _add_load(m, item)
                case Ram():
                    _add_ram(m, item)
                case Planned():
                    _add_planned(m, item, self.en)
        return m


def side_by_side(signals: Iterable[Signal]) -> dict[int, Signal]:
    """The `signals` by the places of their lowest bits, in a word that has the first lowest."""
    placed = {}
    offset = 0
    for signal in signals:
        placed[offset] = signal
        offset += len(signal)
    return placed


def all_of(*conditions: Value | None) -> Value:
    """The AND of the `conditions`. None stands for one that always holds."""
    given = [condition for condition in conditions if condition is not None]
    return reduce(and_, given) if given else Const(1)


def _add_load(m: Module, load: Load) -> None:
    with m.If(load.enable):
        m.d.sync += load.register.eq(load.value)
    if load.clear is not None:
        with m.If(load.clear):  # Of two assignments, the later one wins.
            m.d.sync += load.register.eq(load.cleared)


def _add_ram(m: Module, ram: Ram) -> None:
    m.submodules[ram.name] = memory = Memory(shape=len(ram.word), depth=ram.depth, init=[])
    writer = memory.write_port()
    reader = memory.read_port()
    # A read port has no power-up value, and an unknown word would stay in a running sum for ever.
    has_read = Signal(reset_less=True)
    m.d.sync += has_read.eq(has_read | ram.enable)
    m.d.comb += [
        writer.en.eq(ram.enable),
        writer.addr.eq(ram.write_address),
        writer.data.eq(ram.written),
        reader.en.eq(ram.enable),
        reader.addr.eq(ram.read_address),
        ram.word.eq(Mux(has_read, reader.data, 0)),
    ]


def _add_planned(m: Module, planned: Planned, en: Signal) -> None:
    logic = Logic(planned.circuit)
    m.submodules += logic
    if planned.circuit.stages:
        m.d.comb += logic.en.eq(en)
    for offset, signal in planned.inputs.items():
        m.d.comb += logic.x[offset : offset + len(signal)].eq(signal)
    for offset, signal in planned.outputs.items():
        m.d.comb += signal.eq(logic.y[offset : offset + len(signal)])
