"""From a sample to the network's inputs: the quantities, their cuts, and the cuts' delay lines."""

from collections.abc import Mapping, Sequence

from amaranth import Const, Shape, Signal, Value

from hwmad.circuit.scanning.machine import Machine
from hwmad.data.encoding import Encoding
from hwmad.gateware.madaline import cut_passes
from hwmad.gateware.names import signal_name
from hwmad.gateware.scanning.delays import add_delay_lines
from hwmad.gateware.scanning.rtl import Rtl, side_by_side


def add_taps(
    rtl: Rtl,
    machine: Machine,
    fields: Mapping[int, Signal],
    coordinates: Sequence[Value],
    take: Signal,
) -> dict[int, Signal]:
    """Add to `rtl` the taps that the network of `machine` reads, and return them by index.

    They are those of the last sample that was there on a clock with `take`. `fields` has that
    sample's fields by index, and `coordinates` its place in the window.
    """
    scan = machine.scan
    encoding = scan.encoding(machine.model.encoding.fields)
    quantities = _add_quantities(rtl, machine, encoding, fields, coordinates, take)
    cuts = _add_cuts(rtl, machine, encoding, quantities)

    rtl.comment(
        "The cuts' delay lines. Each register ends, in its top bit, with the word it names."
    )
    words = add_delay_lines(rtl, "cut", machine.cut_lines, cuts, take)

    rtl.comment("The taps, which are the network's inputs. A delay of 0 is word 1.")
    taps = {}
    for index in machine.taps:
        tap = scan.taps[index]
        taps[index] = rtl.wire(f"tap{index}", words[tap.cut][scan.clocks(tap.delay) + 1])
    return taps


def _add_quantities(
    rtl: Rtl,
    machine: Machine,
    encoding: Encoding,
    fields: Mapping[int, Signal],
    coordinates: Sequence[Value],
    take: Signal,
) -> dict[int, Signal]:
    scan = machine.scan
    present = {}
    for index in machine.quantities:
        quantity = scan.quantities[index]
        if quantity.field is None:
            present[index] = coordinates[quantity.axis or 0]
        else:
            present[index] = fields[quantity.field][quantity.shift :]

    if machine.sample_lines:
        rtl.comment("Earlier samples, for the differences.")
    words = add_delay_lines(rtl, "quantity", machine.sample_lines, present, take)

    rtl.comment("The quantities that the cuts compare: fields, differences and coordinates.")
    differences = machine.differences
    quantities = {}
    operands = []
    for index, key in machine.quantities.items():
        lag = scan.quantities[index].lag
        field = encoding.fields[index]
        shape = Shape(field.width, field.signed)
        if key is None or lag is None:
            # Without a line, a lag can only be 0, and a sample less itself is 0 too.
            quantities[index] = rtl.wire(field.name, Const(0) if lag else present[index], shape)
            continue

        sample = Shape(differences[index].width, differences[index].signed)
        now = rtl.wire(f"{field.name}_now", present[index], sample)
        earlier = rtl.wire(f"{field.name}_earlier", words[key][scan.clocks(lag)], sample)
        if machine.subtractors:
            operands += [now, earlier]
            quantities[index] = Signal(shape, name=field.name)
        else:
            quantities[index] = rtl.wire(field.name, now - earlier, shape)

    if machine.subtractors:
        results = side_by_side(quantities[index] for index in differences)
        rtl.planned(machine.subtractors, side_by_side(operands), results)
    return quantities


def _add_cuts(
    rtl: Rtl, machine: Machine, encoding: Encoding, quantities: Mapping[int, Signal]
) -> dict[int, Signal]:
    rtl.comment("The cuts. Each compares a quantity with a constant. 1 means +1, and 0 means -1.")
    if machine.parts:
        cuts = {index: Signal(name=signal_name(0, index)) for index in machine.cut_lines}
        inputs = {encoding.offsets[index]: signal for index, signal in quantities.items()}
        rtl.planned(machine.parts.cuts, inputs, cuts)
        return cuts

    cuts = {}
    for index in machine.cut_lines:
        cut = encoding.cuts[index]
        passes = cut_passes(cut, encoding.fields[cut.field], quantities[cut.field])
        cuts[index] = rtl.wire(signal_name(0, index), passes)
    return cuts
