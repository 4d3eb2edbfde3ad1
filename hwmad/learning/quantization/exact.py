"""Whether each integer unit equals its real counterpart on every input.

A layer with few possible inputs is enumerated. Otherwise random inputs are tried first. For a unit
that agrees on all of those, an integer program looks for an input on which it does not. In a
large sparse layer, each unit is compared by itself, on only the inputs that it reads.
`first_layers.py` compares a first layer that involves sums of fields.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from hwmad.data.encoding import Codes, Cut, Encoding, Field
from hwmad.errors import HwmadError
from hwmad.learning.quantization.first_layers import FirstLayers, integer_counterparts
from hwmad.learning.quantization.slots import is_large_and_sparse
from hwmad.learning.rules.task import to_signs
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.progress import Progress, silent

Answer = Literal["equal", "differs", "unknown"]

_PROBE_VALUES = 1 << 23
"""The most values in one array while inputs are tried, which sets how many are tried."""
_LONE_PROBES = 4096
"""The most random inputs that are tried on a lone unit, of which a layer may have very many."""
_TIME_SHARES = 4
"""Most units take far less than an even share of the time left, so each may take this many."""
_INFEASIBLE = 2
"""The status with which `milp` says that there is no solution."""


@dataclass(frozen=True)
class Verdict:
    """How one integer unit compares with the real one.

    Attributes
    ----------
    layer
        The layer's index, from 0. Messages count the layers from 1.
    unit
        The unit, counted from 0. None is a whole argmax layer, whose sums matter only in relation
        to each other.
    answer
        "equal", "differs", or "unknown" if that was not decided.
    signals
        If the units differ, an input of the layer on which they do.
    word
        If they differ in the first layer, a value of the port x that gives those signals.
    inputs
        In a large sparse layer, `signals` has only the inputs that the unit reads. These are their
        indices. Otherwise it is None.
    too_many_inputs
        Whether the answer is unknown because the unit reads sums of fields that have too many
        values to try them all. More time would not help.
    """

    layer: int
    unit: int | None
    answer: Answer
    signals: tuple[int, ...] | None = None
    word: int | None = None
    inputs: tuple[int, ...] | None = None
    too_many_inputs: bool = False


class _Inequality(NamedTuple):
    """`weights·x >= bound`."""

    weights: NDArray[np.float64]
    bound: float


_Case = list[_Inequality]
"""One way in which two units can differ: they do on an input that meets all the inequalities."""


def compare_units(
    model: Model, rows: Codes, *, seconds: float, progress: Progress = silent
) -> Iterator[Verdict]:
    """Yield a verdict for each unit of the real network, layer by layer.

    Parameters
    ----------
    model
        A model with both networks. The first layer is compared on every value of the input word,
        and later layers on all ±1 inputs.
    rows
        Typical rows, from which a search through sums of fields can start.
    seconds
        The time for all the integer programs and enumerations together.
    progress
        Told how many of the units are done.
    """
    real = model.real
    counterparts = integer_counterparts(model)
    if not (real and counterparts):
        raise HwmadError(
            "the integer network has other layers than the real one, so their units cannot be "
            "compared: leave out --exact, or run `hwmad quantize` again"
        )

    deadline = time.monotonic() + seconds
    has_argmax = real.readout == "argmax"
    total = sum(real.shape[1:-1]) + (1 if has_argmax else real.shape[-1])
    left = total
    for index, integer in enumerate(counterparts):
        is_argmax = has_argmax and index == len(real.layers) - 1
        units = [None] if is_argmax else range(real.shape[index + 1])
        verdicts = [Verdict(layer=index, unit=unit, answer="unknown") for unit in units]
        if index == 0 and (model.analog or model.encoding.sums):
            progress("Comparing layer 1", 0)
            until = deadline if len(counterparts) == 1 else deadline - seconds / 2
            yield from _compare_through_sums(verdicts, model, rows, until)
            left -= len(verdicts)
            continue

        assert integer
        layers = (real.layers[index], integer)
        layer_encoding = model.encoding if index == 0 else Encoding.of_bits(real.shape[index])
        by_unit = not is_argmax and all(map(is_large_and_sparse, layers))
        pair = None if by_unit else _LayerPair(*layers, layer_encoding, is_argmax=is_argmax)
        for unit, verdict in enumerate(verdicts):
            progress(f"Comparing layer {index + 1}", 1 - left / total)
            now = time.monotonic()
            until = now + (deadline - now) * min(1, _TIME_SHARES / left)
            left -= 1

            if pair is None:
                yield _compare_alone(verdict, unit, layers, layer_encoding, until)
            else:
                yield _with_answer(verdict, layer_encoding, *pair.compare(unit, until=until))


def _compare_through_sums(
    verdicts: list[Verdict], model: Model, rows: Codes, until: float
) -> Iterator[Verdict]:
    """The `verdicts` of a first layer that reads the fields' values, or cuts on sums of them."""
    assert model.real
    first = FirstLayers(model, is_argmax=verdicts[0].unit is None)
    first.compare(rows, until=until)
    for unit, verdict in enumerate(verdicts):
        if unit in first.differences:
            yield _with_answer(verdict, model.encoding, "differs", first.differences[unit])
        elif unit in first.equal or _equal_on_any_signals(verdict, model, until):
            yield replace(verdict, answer="equal")
        else:
            yield replace(verdict, too_many_inputs=first.too_many_inputs)


def _equal_on_any_signals(verdict: Verdict, model: Model, until: float) -> bool:
    """Whether both forms of a first unit read the cuts, and agree whatever those give."""
    if model.analog or model.real is None:
        return False
    layers = (model.real.layers[0], model.hardware.layers[0])
    free = Encoding.of_bits(layers[0].inputs)
    if verdict.unit is None:
        return _LayerPair(*layers, free, is_argmax=True).compare(0, until=until)[0] == "equal"
    return _compare_alone(verdict, verdict.unit, layers, free, until).answer == "equal"


def _with_answer(
    verdict: Verdict, encoding: Encoding, answer: Answer, codes: Codes | None
) -> Verdict:
    """`verdict` with its `answer`, and with the row of `codes` that shows any difference."""
    if codes is None:
        return replace(verdict, answer=answer)
    signals = tuple(encoding.signals(codes)[0].tolist())
    word = encoding.pack(codes)[0] if verdict.layer == 0 else None
    return replace(verdict, answer=answer, signals=signals, word=word)


def _compare_alone(
    verdict: Verdict, unit: int, layers: tuple[Layer, Layer], encoding: Encoding, until: float
) -> Verdict:
    """Compare one `unit` of the real and the integer layer, as if they had no other inputs."""
    rows = [layer.row(unit) for layer in layers]
    inputs = np.union1d(*(read for read, _ in rows))
    if not len(inputs):
        inputs = np.zeros(1, np.int64)  # A layer must have an input.

    alone = []
    for layer, (read, weights) in zip(layers, rows, strict=True):
        spread = np.zeros((1, len(inputs)), weights.dtype)
        spread[0, np.searchsorted(inputs, read)] = weights
        alone.append(Layer(spread, layer.biases[[unit]]))

    cuts = [encoding.cuts[index] for index in inputs]
    fields = sorted({cut.field for cut in cuts})
    part = Encoding(
        tuple(replace(encoding.fields[field], position=None) for field in fields),
        tuple(replace(cut, field=fields.index(cut.field)) for cut in cuts),
    )
    real, integer = alone
    answer, codes = _LayerPair(real, integer, part, is_argmax=False).compare(0, until=until)
    verdict = _with_answer(verdict, part, answer, codes)
    if verdict.signals is None:
        return verdict

    word = None
    if verdict.word is not None:
        # Move each field from its place in the part to its place in the whole input word.
        word = 0
        for index, field, offset in zip(fields, part.fields, part.offsets, strict=True):
            bits = (verdict.word >> offset) & ((1 << field.width) - 1)
            word |= bits << encoding.offsets[index]
    return replace(verdict, word=word, inputs=tuple(inputs.tolist()))


class _LayerPair:
    """A real layer and its integer counterpart. Under an argmax, the layer counts as one unit."""

    def __init__(self, real: Layer, integer: Layer, encoding: Encoding, *, is_argmax: bool) -> None:
        self.real = real
        self.integer = integer
        self.space = _InputSpace(encoding)
        self.is_argmax = is_argmax

        widest_row = max(real.units, real.inputs, len(encoding.fields))
        most = _PROBE_VALUES // widest_row
        drawn = min(most, _LONE_PROBES) if real.units == 1 else most
        self.probes, self.probes_are_all = self.space.probes(most, drawn)
        self.differs_on_probe = self._differs(self.probes)

    def compare(self, unit: int, *, until: float) -> tuple[Answer, Codes | None]:
        """The answer for `unit` and, if it differs, one row of codes on which it does."""
        differs = self.differs_on_probe[:, unit]
        if differs.any():
            return "differs", self.probes[[differs.argmax()]]
        if self.probes_are_all:
            return "equal", None

        all_impossible = True
        for case in self._argmax_cases() if self.is_argmax else self._sign_cases(unit):
            codes, impossible = self.space.solve(case, until - time.monotonic())
            # The solver works to a tolerance, so its solution counts only if the layers confirm it.
            if codes is not None and self._differs(codes)[0, unit]:
                return "differs", codes
            all_impossible = all_impossible and impossible
        return ("equal" if all_impossible else "unknown"), None

    def _differs(self, codes: Codes) -> NDArray[np.bool_]:
        """Whether the layers disagree, for each row of `codes` and each unit."""
        signals = self.space.encoding.signals(codes)
        real = self.real.sums(signals)
        integer = self.integer.sums(signals)
        if self.is_argmax:
            return np.asarray(real.argmax(axis=1) != integer.argmax(axis=1))[:, None]
        return np.asarray((real >= 0) != (integer >= 0))

    def _sign_cases(self, unit: int) -> Iterator[_Case]:
        """The unit is on in one layer, and off in the other."""
        for on, off in ((self.real, self.integer), (self.integer, self.real)):
            yield [
                _positive(on.weights[unit], on.biases[unit], strictly=False),
                _positive(-off.weights[unit], -off.biases[unit], strictly=True),
            ]

    def _argmax_cases(self) -> Iterator[_Case]:
        """One class wins in the integer layer, and a rival beats it in the real layer."""
        classes = range(self.real.units)
        for winner, rival in permutations(classes, 2):
            wins = [_beats(self.integer, winner, other) for other in classes if other != winner]
            yield [_beats(self.real, rival, winner), *wins]


def _beats(layer: Layer, unit: int, other: int) -> _Inequality:
    """The argmax prefers `unit` to `other`."""
    loses_a_tie = unit > other
    return _positive(
        layer.weights[unit] - layer.weights[other],
        layer.biases[unit] - layer.biases[other],
        strictly=loses_a_tie,
    )


def _positive(weights: NDArray[Any], bias: float, *, strictly: bool) -> _Inequality:
    """`weights·x + bias >= 0`, or `strictly` `> 0`, in the form that the solver takes."""
    has_fractions = (weights % 1).any()
    if has_fractions:
        # The solver has no strict inequality. Allowing equality admits more inputs, so it can hide
        # no difference. The weights are scaled to suit the solver's absolute tolerance.
        largest = np.abs(weights).max()
        return _Inequality(weights / largest, -bias / largest)

    # The weighted sum is an integer, so the bound can be the least integer that passes.
    bound = math.floor(-bias) + 1 if strictly else math.ceil(-bias)
    return _Inequality(weights.astype(np.float64), bound)


class _InputSpace:
    """Every set of signals that an encoding can give.

    The cuts on a field divide its codes into groups that give the same signals, and one code stands
    for each group. An input is a choice of one such code for each field. The integer program has a
    binary variable for each of those codes.
    """

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self._cuts_by_field: list[list[int]] = [[] for _ in encoding.fields]
        for index, cut in enumerate(encoding.cuts):
            self._cuts_by_field[cut.field].append(index)

        self.codes_by_field = []
        self._signals_by_field = []
        for field, indices in zip(encoding.fields, self._cuts_by_field, strict=True):
            codes, signals = _distinct_codes(field, [encoding.cuts[index] for index in indices])
            self.codes_by_field.append(codes)
            self._signals_by_field.append(signals)

    @cached_property
    def signals_of_variables(self) -> Any:
        """The matrix that maps the integer program's variables to the signals."""
        # Its columns come grouped by field, and are put back into the order of the cuts.
        cut_order = np.argsort([index for indices in self._cuts_by_field for index in indices])
        return sparse.block_diag(self._signals_by_field, format="csc")[:, cut_order]

    @cached_property
    def one_code_per_field(self) -> LinearConstraint:
        """The constraint that exactly one of each field's variables is 1."""
        field_totals = sparse.block_diag([np.ones((1, len(c))) for c in self.codes_by_field])
        return LinearConstraint(field_totals, lb=1, ub=1)

    def probes(self, most: int, drawn: int) -> tuple[Codes, bool]:
        """Every input if there are at most `most`, or else `drawn` at random, and whether all."""
        total = math.prod(len(codes) for codes in self.codes_by_field)
        if total > most:
            random = np.random.default_rng(0)
            columns = [random.choice(codes, drawn) for codes in self.codes_by_field]
            return np.column_stack(columns), False

        # Count from 0 to the total in a mixed radix, with a digit for each field.
        columns = []
        rest = np.arange(total)
        for codes in self.codes_by_field:
            rest, digit = np.divmod(rest, len(codes))
            columns.append(codes[digit])
        return np.column_stack(columns), True

    def solve(self, case: _Case, seconds: float) -> tuple[Codes | None, bool]:
        """A row of codes that meets `case`, if found, and whether there provably is none."""
        if seconds <= 0:
            return None, False

        weights = np.array([inequality.weights for inequality in case])
        bounds = [inequality.bound for inequality in case]
        coefficients = (self.signals_of_variables @ weights.T).T
        result = milp(
            np.zeros(coefficients.shape[1]),  # Any solution will do, so nothing is minimized.
            constraints=[LinearConstraint(coefficients, lb=bounds), self.one_code_per_field],
            integrality=1,
            bounds=Bounds(0, 1),
            options={"time_limit": seconds},
        )
        if result.x is None:
            return None, result.status == _INFEASIBLE

        is_chosen = result.x > 0.5
        return np.concatenate(self.codes_by_field)[None, is_chosen], False


def _distinct_codes(field: Field, cuts: Sequence[Cut]) -> tuple[Codes, NDArray[np.float64]]:
    """The lowest code that gives each pattern of signals from `cuts`, and those patterns."""
    # A signal can change only at the code of its cut, or just after it.
    candidates = {field.lowest}
    for cut in cuts:
        candidates.add(min(cut.code, field.highest))
        candidates.add(min(cut.code + 1, field.highest))

    code_of_pattern = {}
    for code in sorted(candidates, reverse=True):
        pattern = tuple(code >= cut.code if cut.test == ">=" else code == cut.code for cut in cuts)
        code_of_pattern[pattern] = code

    patterns = to_signs(np.array(list(code_of_pattern)))
    return np.array(list(code_of_pattern.values())), patterns.astype(np.float64)
