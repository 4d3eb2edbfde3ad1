"""Plan the logic between a scanning core's registers, and check the facts about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from hwmad.circuit.certificate import check_argmax, check_encoder, checked_counts
from hwmad.circuit.circuit import Circuit
from hwmad.circuit.claims import constant_bits
from hwmad.circuit.passes.readout import build_greater, build_multiplexer
from hwmad.circuit.plan import plan_gates
from hwmad.circuit.scanning.totals import Accumulator, planned_accumulators, totals_as_inputs
from hwmad.logic.fabric import Fabric
from hwmad.logic.forms import input_literal
from hwmad.logic.gates import Gates
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.model.scan import Scan


@dataclass(frozen=True, kw_only=True)
class Parts:
    """The planned circuits of a scanning core that have a certificate.

    Attributes
    ----------
    cuts
        From `plan_encoder`, for `scan.encoding(fields)`. It has the cuts of the taps that are read.
    network
        From `plan_counts`. Input bit i is tap i. The outputs are the counts, with class 0 lowest.
    argmax
        From `plan_argmax`, for `totals_as_inputs`. It is None if the argmax is serial.
    """

    cuts: Circuit
    network: Circuit
    argmax: Circuit | None


def checked_accumulators(model: Model, scan: Scan, parts: Parts) -> tuple[Accumulator, ...]:
    """The accumulators that turn the outputs of `parts` into the totals of a `model` and `scan`.

    Nothing in `parts` is trusted. This raises CertificateError unless each is what `Parts` says.
    """
    network = model.hardware
    needed = {scan.taps[tap].cut for tap in parts.network.used_inputs}
    check_encoder(scan.encoding(model.encoding.fields), parts.cuts, needed)

    layout = OutputLayout.of_model(model, scores=parts.network.scores)
    counts = checked_counts(network, parts.network)
    accumulators = planned_accumulators(scan, counts, layout.score_width)
    if parts.argmax:
        width = sum(accumulator.width for accumulator in accumulators)
        check_argmax(totals_as_inputs(accumulators), width, layout.decision_width, parts.argmax)
    return accumulators


def tie_ranks(accumulators: Sequence[Accumulator]) -> list[int]:
    """For each of the `accumulators`, how many different remainders are below its own."""
    remainders = sorted({accumulator.remainder for accumulator in accumulators})
    return [remainders.index(accumulator.remainder) for accumulator in accumulators]


def key_width(accumulators: Sequence[Accumulator]) -> int:
    """The bits of a key, which is the total of one of the `accumulators` above its tie rank."""
    total_width = max(accumulator.width for accumulator in accumulators)
    return total_width + max(tie_ranks(accumulators)).bit_length()


def plan_match(accumulators: Sequence[Accumulator], fabric: Fabric) -> Circuit:
    """Plan one step of the serial argmax of these `accumulators`, in the cells of a `fabric`.

    The inputs are the totals, then the step, then the best key so far. The outputs are the key of
    the class whose index is the step, and then a bit that is 1 if that key is the greater.
    """
    ranks = tie_ranks(accumulators)
    totals = totals_as_inputs(accumulators).values
    keys = [
        (*constant_bits(rank, max(ranks).bit_length()), *total)
        for rank, total in zip(ranks, totals, strict=True)
    ]

    step_offset = sum(accumulator.width for accumulator in accumulators)
    best_offset = step_offset + (len(keys) - 1).bit_length()
    gates = Gates(best_offset + len(keys[0]))
    step = [input_literal(bit) for bit in range(step_offset, best_offset)]
    best = [input_literal(bit) for bit in range(best_offset, gates.input_width)]

    key = [build_multiplexer(gates, step, column, fabric) for column in zip(*keys, strict=True)]
    if fabric.primitives:
        # The key's nets drive a register, so the comparator must take them as they are.
        key = [gates.with_polarity(bit, inverted=0) for bit in key]
    return plan_gates(gates, [*key, build_greater(gates, key, best, fabric).literal], fabric)
