"""What the FPGA vendors' LUTs and carry cells compute, as gates.

`hwmad.targets` knows these primitives too, but nothing is shared with it, on purpose. If the two
shared one mistaken account of a primitive, a wrong core would be proved. The tests hold this
account against Yosys's simulation models.
"""

from collections.abc import Callable
from dataclasses import dataclass

from hwmad.logic.literals import FALSE
from hwmad.verify.netlist.graph import Graph
from hwmad.verify.netlist.rtlil import RtlilCell, UnsupportedVerilogError

_MAJORITY = 0b1110_1000
"""The truth table that is 1 when at least two of its three inputs are."""


@dataclass(frozen=True)
class PrimitiveModel:
    """The ports and the function of one primitive.

    Attributes
    ----------
    name
        The primitive's name in Verilog.
    inputs, outputs
        The width of each port.
    parameters
        The names of the parameters that an instance may set.
    compute
        Takes a graph, an instance and the bits of all its inputs, and returns the bits of all its
        outputs. The bits are in the order of `inputs` and of `outputs`.
    """

    name: str
    inputs: dict[str, int]
    outputs: dict[str, int]
    parameters: tuple[str, ...]
    compute: Callable[[Graph, RtlilCell, list[int]], list[int]]


def _single_bits(names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), 1)


def _lut(name: str, inputs: str, output: str, table_parameter: str = "INIT") -> PrimitiveModel:
    def compute(graph: Graph, cell: RtlilCell, pins: list[int]) -> list[int]:
        return [graph.lookup(cell.number(table_parameter), pins)]

    return PrimitiveModel(
        name=name,
        inputs=_single_bits(inputs),
        outputs=_single_bits(output),
        parameters=(table_parameter,),
        compute=compute,
    )


def _lut6_2(graph: Graph, cell: RtlilCell, pins: list[int]) -> list[int]:
    """O6 reads the whole table. O5 ignores I5, and so reads the table's lower half."""
    table = cell.number("INIT")
    return [graph.lookup(table, pins), graph.lookup(table, pins[:5])]


def _carry4(graph: Graph, cell: RtlilCell, pins: list[int]) -> list[int]:
    """Each of four stages passes its carry on if its S is 1, and otherwise sends its DI."""
    chain_input, fabric_input = pins[:2]
    data_bits = pins[2:6]
    selects = pins[6:]

    carries = [graph.either(chain_input, fabric_input)]
    for data, select in zip(data_bits, selects, strict=True):
        carries.append(graph.mux(select, carries[-1], data))
    carries_in = carries[:-1]
    carries_out = carries[1:]
    return [*map(graph.xor, selects, carries_in), *carries_out]


def _sb_carry(graph: Graph, cell: RtlilCell, pins: list[int]) -> list[int]:
    return [graph.lookup(_MAJORITY, pins)]


def _ccu2c(graph: Graph, cell: RtlilCell, pins: list[int]) -> list[int]:
    """Two stages, each with a LUT4 that says whether to pass the carry on.

    If it does not, the stage sends a LUT2 of A and B, which is the same table's lowest four bits.
    INJECT1 = "YES" makes that LUT2 0, and keeps the carry out of the stage's sum.
    """
    carry = pins[0]
    sums = []
    for stage, inputs in enumerate((pins[1:5], pins[5:])):
        table = cell.number(f"INIT{stage}")
        inject = cell.parameters.get(f"INJECT1_{stage}", '"YES"')
        if inject not in ('"YES"', '"NO"'):
            raise UnsupportedVerilogError(
                f'INJECT1_{stage} of a CCU2C is {inject}, and not "YES" or "NO"'
            )

        propagate = graph.lookup(table, inputs)
        if inject == '"YES"':
            sums.append(propagate)
            generate = FALSE
        else:
            sums.append(graph.xor(propagate, carry))
            generate = graph.lookup(table, inputs[:2])
        carry = graph.mux(propagate, carry, generate)
    return [*sums, carry]


PRIMITIVES = (
    # Xilinx 7 series
    _lut("LUT1", "I0", "O"),
    _lut("LUT2", "I0 I1", "O"),
    _lut("LUT3", "I0 I1 I2", "O"),
    _lut("LUT4", "I0 I1 I2 I3", "O"),
    _lut("LUT5", "I0 I1 I2 I3 I4", "O"),
    _lut("LUT6", "I0 I1 I2 I3 I4 I5", "O"),
    PrimitiveModel(
        name="LUT6_2",
        inputs=_single_bits("I0 I1 I2 I3 I4 I5"),
        outputs=_single_bits("O6 O5"),
        parameters=("INIT",),
        compute=_lut6_2,
    ),
    PrimitiveModel(
        name="CARRY4",
        inputs={"CI": 1, "CYINIT": 1, "DI": 4, "S": 4},
        outputs={"O": 4, "CO": 4},
        parameters=(),
        compute=_carry4,
    ),
    # Lattice iCE40
    _lut("SB_LUT4", "I0 I1 I2 I3", "O", table_parameter="LUT_INIT"),
    PrimitiveModel(
        name="SB_CARRY",
        inputs=_single_bits("I0 I1 CI"),
        outputs=_single_bits("CO"),
        parameters=(),
        compute=_sb_carry,
    ),
    # Lattice ECP5
    _lut("LUT4", "A B C D", "Z"),
    PrimitiveModel(
        name="CCU2C",
        inputs=_single_bits("CIN A0 B0 C0 D0 A1 B1 C1 D1"),
        outputs=_single_bits("S0 S1 COUT"),
        parameters=("INIT0", "INIT1", "INJECT1_0", "INJECT1_1"),
        compute=_ccu2c,
    ),
)


def find_primitive(cell: RtlilCell) -> PrimitiveModel:
    """The primitive of which `cell` is an instance.

    The name is not enough: Xilinx and Lattice both have a LUT4, and only the ports tell them apart.
    """
    for primitive in PRIMITIVES:
        if primitive.name != cell.kind:
            continue
        ports = primitive.inputs.keys() | primitive.outputs.keys()
        if ports.issuperset(cell.ports):
            if unknown := cell.parameters.keys() - primitive.parameters:
                raise UnsupportedVerilogError(
                    f"a {cell.kind} has the unknown parameter {min(unknown)}"
                )
            return primitive
    raise UnsupportedVerilogError(
        f"it uses {cell.kind} with the ports {', '.join(cell.ports)}, "
        "but no such module or primitive is known"
    )
