"""The scanning core's registers, and what each one holds. `plan_machine` chooses them.

    sample ─► differences ─► cuts ─► delay lines ─► network ─► accumulators ─► argmax ─► skid

A *move* is a clock with `en` high, which is any that is no stall. A *take* is a move on which a
beat is taken. Below, N is the window, H the hop, P the positions, R is `scan.clocks(scan.reach)`,
S the network's stages, and C the classes. Nothing changes on a clock that is no move, except by
reset. A register is cleared by reset only where that is said, and no result depends on a start
value. Each name is that of the net in the Verilog, in both styles.

Where a sample lies (changes on a take; reset clears it)
--------------------------------------------------------
Let i be the index, in the oldest unfinished window, of the sample on the input. A taken `tlast`
makes the next i zero. So does i = N - 1, unless windows overlap: then it is N - H.

- Without overlap, i is `scan_sample`, or for an image `scan_row` and `scan_column`.
- With overlap, i is `scan_hops * H + scan_phase`. A counter with one value is left out.
- With video framing, a beat with `tuser` has i = 0 whatever the counters hold, and `tlast` does not
  clear them. `frame_open` says that the last beat left a frame unfinished and whole, `frame_seen`
  that a `tuser` was taken since reset, and `frame_error` is the port `framing_error`.

Four flags describe the beat. They are low unless it is taken, except for `window_last`:

- `window_closes`: i = N - 1. With video framing, the frame must also be whole.
- `window_opens`: without overlap, i = R - 1, or i = 0 if R = 0. With overlap, i = R modulo H.
- `window_adds`: without overlap, the sample is a position. With overlap, any sample.
- `window_last`: the beat's `tlast`. With video framing there is none, and every result has 1.

`window_closes_q3` is that flag three moves later, and so on. Reset clears all of these.

Delay lines (change on a take)
------------------------------
A line is cut into segments at the words that are read. The register `NAME_line5` ends with word 5
in its top bits, and has the later words below. Word 1 is from the latest take.

- `quantityQ_lineK` holds samples for the difference Q, and for any other of that field and shift.
- `cutC_lineK` holds the signal of cut C. A tap with a delay of d samples reads word d + 1.
- On xc7, reset clears the short segments. That only keeps them in flip-flops. The others have no
  reset, and synthesis infers shift-register LUTs. No primitive is instantiated.
- On iCE40 and ECP5, segments of one length L >= 16 with 1,024 bits or more between them share a
  memory of L words. A take writes at `…_address`, reads the next address (modulo L) into
  `…_word`, and goes on to it. So `…_word` is what the end of a chain of L registers would be, from
  L takes after a reset, which clears the address.

The network (changes on a move)
-------------------------------
It is a feed-forward pipeline of S stages from the taps to the counts `countC`. So a sample's
counts stand beside its flags `…_q{S+1}`, which are the `opens` and `adds` below. In the small
style, counts and totals are unsigned, as `totals.py` defines them. In the plain style a count is
the class's sum, and a total is the model's, both signed.

The accumulators (change on a move)
-----------------------------------
- Without overlap, R > 0: `sumC` becomes its start value on `opens`, or else gains `countC` on
  `adds`. So it is the window's total while `window_closes_q{S+2}` is high, for at least R moves.
- Without overlap, R = 0: on `adds`, it becomes `countC` plus the start value if `opens`, or else
  plus itself. It is the total at the same time, for at least one move.
- With overlap: `sumC` gains `countC` on `adds`, modulo its width, for ever. On `opens`, its value
  before that enters the delay line `sumC_lineK`, of ceil(P / H) words. Its last word is then the
  value from just before the first position of the window that closes next.

If the totals are `kept`, the register `totalC` is loaded on `window_closes_q{S+2}`: with `sumC`,
or with overlap with `sumC` less the last word plus the start value. It holds for at least H moves.
Otherwise `totalC` is only another name for `sumC`. *Ready* is the flag `window_closes_q{S+2}`, or
`window_closes_q{S+3}` if the totals are kept.

The argmax (changes on a move)
------------------------------
- Parallel: a feed-forward pipeline from the totals to `decision`. Ready, `window_last` and any
  scores are delayed beside it.
- Serial, in the small style only: `argmax_step` rests at 0, leaves it on ready, counts to C - 1,
  and returns to 0. Reset clears it. `argmax_key` is the total of class `argmax_step`, above the
  rank of its remainder. At step 0, or if the key is above `argmax_best`, that takes the key, and
  `decision` takes the step. `argmax_last` takes ready's `window_last` at step 0. `argmax_done` says
  that the step was C - 1 on the move before, and offers the result. Reset clears it. This is used
  only if the totals hold for C moves, or C + 1 with scores, which are read from them directly.

The skid register is that of `StreamShell`. On xc7, all additions but the counters'
are LUTs that `adders.py` plans. Those and the serial argmax have no certificate.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.circuit.circuit import Circuit
from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan_argmax, plan_counts, plan_encoder
from hwmad.circuit.scanning.adders import (
    adds_in_tables,
    plan_accumulators,
    plan_differences,
    plan_gains,
)
from hwmad.circuit.scanning.delays import DelayLine, delay_lines, with_spare_flip_flops
from hwmad.circuit.scanning.parts import Parts, plan_match
from hwmad.circuit.scanning.totals import (
    Accumulator,
    plain_accumulators,
    planned_accumulators,
    totals_as_inputs,
)
from hwmad.data.encoding import Field
from hwmad.errors import HwmadError
from hwmad.logic.fabric import Fabric
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout
from hwmad.model.scan import Scan
from hwmad.targets import find_target

_DEFAULT_MHZ = 60
"""By default, the stages are the fewest that reach this clock in the planner's delay model. That
leaves even an iCE40UP5K, which is three times slower, well above 12 MHz."""
_FEWEST_SERIAL_CLASSES = 5
"""With fewer, a tournament is no larger than a serial argmax's multiplexer and counter."""
_FLIP_FLOP_SHARE = 0.75
"""Delay lines may fill the flip-flops beside the logic up to this share. A placer needs slack."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Machine:
    """A scanning core as plain data. This module's docstring says what it does.

    Attributes
    ----------
    model, scan
        The model, and its scan.
    options
        The core's options, with `stages` filled in: those of the network.
    fabric
        The logic cells that it is built for.
    taps
        The indices of the taps that the network reads.
    quantities
        The indices of the quantities that their cuts read. Each difference has the key of its line
        in `sample_lines`, and the others have None.
    sample_lines, cut_lines, snapshot_lines
        The delay lines, by quantity, by cut and by class.
    accumulators
        One for each class.
    keeps_totals
        Whether a register after each accumulator keeps the window's total.
    argmax_clocks
        The moves from the totals to the decision.
    parts
        The planned circuits, or None in the plain style.
    match
        The logic of a serial argmax, from `plan_match`, or None if the argmax is parallel.
    adders, gains, subtractors
        The logic from `plan_accumulators`, `plan_gains` and `plan_differences`, or None where it
        is left to synthesis.
    """

    model: Model
    scan: Scan
    options: CoreOptions
    fabric: Fabric
    taps: tuple[int, ...]
    quantities: dict[int, int | None]
    sample_lines: dict[int, DelayLine]
    cut_lines: dict[int, DelayLine]
    snapshot_lines: dict[int, DelayLine]
    accumulators: tuple[Accumulator, ...]
    keeps_totals: bool
    argmax_clocks: int = 1
    parts: Parts | None = None
    match: Circuit | None = None
    adders: Circuit | None = None
    gains: Circuit | None = None
    subtractors: Circuit | None = None

    @property
    def stages(self) -> int:
        """The stages of the network."""
        return self.options.stages_for(self.model)

    @property
    def layout(self) -> OutputLayout:
        """The layout of a result."""
        return OutputLayout.of_model(self.model, scores=self.options.scores)

    @property
    def latency(self) -> int:
        """The moves from a window's last sample being taken to its result being offered."""
        # The delay line and the accumulators take one each.
        return 2 + self.stages + self.keeps_totals + self.argmax_clocks

    @property
    def circuits(self) -> list[Circuit]:
        """All of its planned circuits."""
        parts = self.parts
        planned = [parts.cuts, parts.network, parts.argmax, self.match] if parts else []
        planned += [self.adders, self.gains, self.subtractors]
        return [circuit for circuit in planned if circuit]

    @property
    def differences(self) -> dict[int, Field]:
        """For each quantity that needs a subtractor, the bits of the samples that it reads."""
        operands = {}
        for index, key in self.quantities.items():
            field = self.scan.quantities[index].field
            if key is not None and field is not None:
                signed = self.model.encoding.fields[field].signed
                operands[index] = Field("sample", self.sample_lines[key].width, signed)
        return operands


def plan_machine(model: Model, options: CoreOptions) -> Machine:
    """Plan the core of a scanning `model`. The same `options` always give the same machine."""
    scan = model.scan
    if scan is None:
        raise HwmadError("this model has no window, so it has no scanning core")
    options.check_suits(model)

    if options.is_plain:
        taps = np.unique(model.hardware.layers[0].connections.indices).tolist()
        options = replace(options, stages=options.stages or len(model.hardware.layers))
        fabric = find_target(CoreOptions.family).fabric
        return _parallel_machine(
            model, scan, options, fabric, taps, plain_accumulators(model, scan)
        )
    return _with_spare_flip_flops(_with_adders(_small_machine(model, scan, options)))


def serial_argmax_keeps_totals(
    classes: int, held: int, hop: int, fabric: Fabric, *, scores: bool = False
) -> bool | None:
    """Whether a serial argmax needs a copy of the totals. None means that a parallel one is better.

    Parameters
    ----------
    classes
        The number of totals.
    held
        The moves for which they stand still without a copy.
    hop
        The fewest moves from one result to the next.
    fabric
        The family's cells.
    scores
        Whether the result has the totals too.
    """
    needed = classes + scores
    if classes < _FEWEST_SERIAL_CLASSES or hop < needed:
        return None
    if held >= needed:
        return False
    return None if fabric.flip_flop_takes_cell else True


def _small_machine(model: Model, scan: Scan, options: CoreOptions) -> Machine:
    fabric = find_target(options.family).fabric
    layout = OutputLayout.of_model(model, scores=options.scores)

    network, counts = plan_counts(model.hardware, fabric, scores=options.scores)
    default_stages = network.timing.fewest_stages(_DEFAULT_MHZ)
    network = replace(network, stages=options.stages or default_stages)
    accumulators = planned_accumulators(scan, counts, layout.score_width)
    options = replace(options, stages=network.stages)
    machine = _parallel_machine(model, scan, options, fabric, network.used_inputs, accumulators)

    needed = np.isin(range(len(scan.cuts)), list(machine.cut_lines))
    cuts = plan_encoder(scan.encoding(model.encoding.fields), fabric, needed)
    parts = Parts(cuts=cuts, network=network, argmax=None)

    classes = len(accumulators)
    held = scan.hop if machine.keeps_totals else scan.clocks(scan.reach)
    copies = serial_argmax_keeps_totals(classes, held, scan.hop, fabric, scores=options.scores)
    if copies is not None:
        return replace(
            machine,
            keeps_totals=machine.keeps_totals or copies,
            argmax_clocks=classes,
            parts=parts,
            match=plan_match(accumulators, fabric),
        )

    width = sum(accumulator.width for accumulator in accumulators)
    argmax = plan_argmax(totals_as_inputs(accumulators), width, layout.decision_width, fabric)
    # A network with more stages than usual asks for a faster clock, which the argmax must follow.
    mhz = network.timing.fmax(network.stages) if network.stages > default_stages else _DEFAULT_MHZ
    argmax = replace(argmax, stages=argmax.timing.fewest_stages(mhz))
    return replace(machine, argmax_clocks=argmax.stages, parts=replace(parts, argmax=argmax))


def _parallel_machine(
    model: Model,
    scan: Scan,
    options: CoreOptions,
    fabric: Fabric,
    taps: Collection[int],
    accumulators: Sequence[Accumulator],
) -> Machine:
    """The registers around a network that reads these taps, with an argmax of one stage."""
    words = defaultdict(list)
    for index in taps:
        tap = scan.taps[index]
        words[tap.cut].append(scan.clocks(tap.delay) + 1)
    quantities, sample_lines = _stored_samples(model, scan, words, fabric)

    overlaps = scan.hop < scan.samples
    widths = {unit: accumulator.width for unit, accumulator in enumerate(accumulators)}
    snapshots = {unit: [ceil_div(scan.positions, scan.hop)] for unit in widths if overlaps}
    return Machine(
        model=model,
        scan=scan,
        options=options,
        fabric=fabric,
        taps=tuple(taps),
        quantities=quantities,
        sample_lines=sample_lines,
        cut_lines=delay_lines(words, dict.fromkeys(words, 1), fabric),
        snapshot_lines=delay_lines(snapshots, widths, fabric),
        accumulators=tuple(accumulators),
        keeps_totals=overlaps,
    )


def _stored_samples(
    model: Model, scan: Scan, cuts: Collection[int], fabric: Fabric
) -> tuple[dict[int, int | None], dict[int, DelayLine]]:
    """`Machine.quantities` and `Machine.sample_lines`, for these cuts."""
    quantities: dict[int, int | None] = {}
    keys: dict[tuple[int, int], int] = {}
    lags = defaultdict(list)
    widths = {}
    for index in sorted({scan.cuts[cut].field for cut in cuts}):
        quantity = scan.quantities[index]
        quantities[index] = None
        if quantity.field is not None and quantity.lag and any(quantity.lag):
            key = quantities[index] = keys.setdefault((quantity.field, quantity.shift), index)
            lags[key].append(scan.clocks(quantity.lag))
            widths[key] = model.encoding.fields[quantity.field].width - quantity.shift
    return quantities, delay_lines(lags, widths, fabric)


def _with_adders(machine: Machine) -> Machine:
    """The machine, with its adders planned as lookup tables where that is smaller."""
    fabric = machine.fabric
    if adds_in_tables(max(each.width for each in machine.accumulators), fabric):
        machine = replace(machine, adders=plan_accumulators(machine.accumulators, fabric))
        if machine.snapshot_lines:
            machine = replace(machine, gains=plan_gains(machine.accumulators, fabric))

    operands = machine.differences
    widest = max((field.width for field in operands.values()), default=0)
    # With two operands in every place, a subtractor has twice as many tables in series.
    if not (machine.parts and operands and adds_in_tables(2 * widest, fabric)):
        return machine
    offsets = machine.scan.encoding(machine.model.encoding.fields).offsets
    used = machine.parts.cuts.used_inputs
    read = [{bit - offsets[index] for bit in used} for index in operands]
    return replace(machine, subtractors=plan_differences(list(operands.values()), read, fabric))


def _with_spare_flip_flops(machine: Machine) -> Machine:
    """The machine, with short delays in the flip-flops that lie unused beside its logic."""
    total_bits = sum(accumulator.width for accumulator in machine.accumulators)
    cells = sum(circuit.cells for circuit in machine.circuits)
    in_use = total_bits * (1 + machine.keeps_totals)
    in_use += sum(circuit.flip_flops for circuit in machine.circuits)
    spare = int(_FLIP_FLOP_SHARE * machine.fabric.flip_flops_a_cell * cells) - in_use

    groups = [machine.sample_lines, machine.cut_lines, machine.snapshot_lines]
    samples, cuts, snapshots = with_spare_flip_flops(groups, spare, machine.fabric)
    return replace(machine, sample_lines=samples, cut_lines=cuts, snapshot_lines=snapshots)
