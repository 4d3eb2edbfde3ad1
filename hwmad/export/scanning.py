"""A scanning core's datapath as Verilog: from the same `Rtl` as its Amaranth component."""

from collections.abc import Iterator, Sequence

from amaranth import Const, Signal, Value

from hwmad.circuit.scanning.machine import Machine
from hwmad.export.datapath import PrintedDatapath
from hwmad.export.expressions import ExpressionPrinter
from hwmad.export.module import clocked_block, declaration
from hwmad.export.parts import (
    SHARED,
    Comments,
    Ending,
    Landmark,
    Part,
    count_landmarks,
    signal_landmarks,
)
from hwmad.export.small import LEGEND, Labels, Word, print_circuit
from hwmad.gateware.gather import field_bits
from hwmad.gateware.scanning.datapath import describe
from hwmad.gateware.scanning.rtl import Comment, Item, Load, Planned, Ram, Register, Wire
from hwmad.gateware.widths import check_result_width


def print_scanning(machine: Machine) -> PrintedDatapath:
    """The Verilog of the datapath of `machine`, in either style."""
    check_result_width(machine.layout.width)
    rtl, fields, inputs, outputs = describe(machine)
    results = {port: _text(value, value) for port, value in outputs.items()}
    return PrintedDatapath(
        encoding=machine.model.encoding,
        fields={index: signal.name for index, signal in fields.items()},
        used_inputs=field_bits(machine.model.encoding, fields),
        lines=list(_all_lines(rtl.items, machine)),
        waivers=("UNUSED", "PROCASSINIT", *(("WIDTH",) if machine.parts else ())),
        result=results.pop("y"),
        result_width=machine.layout.width,
        other_inputs={port: signal.name for port, signal in inputs.items()},
        other_results=results,
    )


def _all_lines(items: Sequence[Item], machine: Machine) -> Iterator[str]:
    """A plain network's registers share one `always` block, since Yosys is slow on thousands."""
    shared = []
    enable = ""
    for item in items:
        if isinstance(item, Load) and item.register.name.startswith("layer"):
            shared.append((item.register.name, _text(item.value, item.register)))
            enable = _text(item.enable, item.enable)
        else:
            yield from _lines(item, machine)
    if shared:
        yield from _lines(Comment("The network's pipeline registers."), machine)
        yield from clocked_block(enable, shared)


def _lines(item: Item, machine: Machine) -> Iterator[str]:
    match item:
        case Comment(text):
            yield ""
            yield from (f"  // {line}" for line in text.splitlines())
        case Wire(signal, value):
            yield f"  {_declared('wire', signal)} = {_text(value, signal)};"
        case Register(signal):
            # Yosys takes no minus sign in an initial value.
            initial = f"{len(signal)}'d{signal.init % (1 << len(signal))}"
            yield f"  {_declared('reg', signal)} = {initial};"
        case Load():
            yield from _load_lines(item)
        case Ram():
            yield from _ram_lines(item)
        case Planned():
            yield from _planned_lines(item, machine)


def _declared(kind: str, signal: Signal) -> str:
    return declaration(kind, signal.name, len(signal), signed=signal.shape().signed)


def _text(value: Value, target: Value) -> str:
    """The `value` as an expression of the shape of its `target`."""
    is_adaline = isinstance(target, Signal) and target.name.startswith("layer")
    return ExpressionPrinter({}, term_a_line=is_adaline).statement(value, target.shape())


def _constant(number: int, target: Signal) -> str:
    return _text(Const(number, target.shape()), target)


def _load_lines(load: Load) -> Iterator[str]:
    register = load.register
    cases = []
    if not register.reset_less:
        cases.append(("rst", _constant(register.init, register)))
    if load.clear is not None:
        cases.append((_text(load.clear, load.clear), _constant(load.cleared, register)))
    cases.append((_text(load.enable, load.enable), _text(load.value, register)))

    first, *others = (f"if ({when}) {register.name} <= {value};" for when, value in cases)
    yield f"  always @(posedge clk) {first}"
    yield from (f"    else {other}" for other in others)


def _ram_lines(ram: Ram) -> Iterator[str]:
    zero = _constant(0, ram.word)
    enable = _text(ram.enable, ram.enable)
    yield f"  {declaration('reg', ram.name, len(ram.word))} [0:{ram.depth - 1}];"
    yield "  initial begin"
    yield from (f"    {ram.name}[{address}] = {zero};" for address in range(ram.depth))
    yield "  end"
    yield f"  always @(posedge clk) if ({enable}) begin"
    yield f"    {ram.name}[{ram.write_address.name}] <= {_text(ram.written, ram.word)};"
    yield f"    {ram.word.name} <= {ram.name}[{ram.read_address.name}];"
    yield "  end"


def _planned_lines(planned: Planned, machine: Machine) -> Iterator[str]:
    """The logic of one of the machine's circuits, under the comments of the parts that it has."""
    assert machine.parts, "only the small style has planned circuits"
    circuit = planned.circuit
    network = machine.model.hardware
    depth = len(network.layers)
    inputs = [Word.of(signal, offset) for offset, signal in planned.inputs.items()]
    outputs = [Word.of(signal, offset) for offset, signal in planned.outputs.items()]

    first_layer = [f"tap{index}" for index in range(network.shape[0])]
    tests = None
    ending = Ending("argmax", "The comparisons, and the multiplexers.")
    signals: list[Landmark] = []
    bits: list[Landmark] = []
    if circuit is machine.parts.cuts:
        cuts = machine.scan.cuts
        first_layer = [f"cut{index}" for index in range(len(cuts))]
        tests = [f"quantity{cut.field} {cut.test} {cut.code}" for cut in cuts]
        signals = [
            Landmark(circuit.outputs[word.offset], word.name, Part(0, word.offset))
            for word in outputs
        ]
        outputs = []
        ending = Ending("encoder", "Further logic of the cuts.")
    elif circuit is machine.adders:
        ending = Ending("scan_adder", "Each sum plus its count.")
    elif circuit is machine.gains:
        ending = Ending("scan_gain", "Each sum, less its value at the opening, plus its start.")
    elif circuit is machine.subtractors:
        ending = Ending("scan_subtractor", "The differences. Bits that no cut reads are 0.")
    elif circuit is machine.parts.network:
        yield LEGEND
        ending = Ending("scan_counts", "The counts.")
        signals = [landmark for landmark in signal_landmarks(circuit) if landmark.part.layer]
        bits = count_landmarks(circuit, depth)

    labels = Labels(
        inputs=inputs,
        outputs=outputs,
        signals=signals,
        bits=bits,
        output_part=Part(depth + 1, SHARED),
        comments=Comments(network, first_layer, tests, ending),
    )
    yield from print_circuit(circuit, labels)
