"""Whether each integer unit equals its real twin on every input: by enumeration, or else by an integer program."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from hwmad.data.encoding import Encoding, Signals
from hwmad.model.network import Layer, Network
from hwmad.progress import Progress, silent

Answer = Literal["equal", "differs", "unknown"]
Inequality = tuple[NDArray[np.float64], float]
"""(w, t) stands for `w·x >= t`."""

_PROBE_VALUES = 1 << 23
_INFEASIBLE = 2


@dataclass(frozen=True)
class Verdict:
    """A unit of None is the argmax, whose sums count only against each other.

    Where the twins differ, `signals` is an input of the layer that shows it. In the first layer, `word` is a value
    of port x that gives those signals.
    """

    layer: int
    unit: int | None
    answer: Answer
    signals: tuple[int, ...] | None = None
    word: int | None = None


def compare_units(
    encoding: Encoding,
    real: Network,
    integer: Network,
    *,
    seconds: float,
    progress: Progress = silent,
) -> Iterator[Verdict]:
    """The first layer is compared on all that the encoder can give it, and the others on all ±1 inputs."""
    deadline = time.monotonic() + seconds
    compared = real.readout == "argmax"
    total = left = sum(real.shape[1:-1]) + (1 if compared else real.shape[-1])
    for index, twins in enumerate(zip(real.layers, integer.layers, strict=True)):
        inputs = _Inputs(Encoding.of_bits(twins[0].inputs) if index else encoding)
        argmax = compared and index == len(real.layers) - 1
        probes, exhaustive = inputs.probes(
            _PROBE_VALUES // max(*twins[0].weights.shape, len(inputs.codes))
        )
        apart = _apart(twins, inputs.encoding.signals(probes), argmax)
        for unit in range(apart.shape[1]):
            progress(f"Comparing layer {index}", 1 - left / total)
            codes, decided = probes[apart[:, unit].argmax(), None], exhaustive
            if not (differs := bool(apart[:, unit].any())) and not exhaustive:
                # Most units take far less than their share of the time, so each may take several shares.
                until = time.monotonic() + (deadline - time.monotonic()) * min(1, 4 / left)
                decided = True
                for case in _argmax_cases(*twins) if argmax else _sign_cases(*twins, unit):
                    found, impossible = inputs.solve(case, until - time.monotonic())
                    decided &= impossible
                    # The solver works to a tolerance, so its answer is believed only when the layers bear it out.
                    if (
                        found is not None
                        and _apart(twins, inputs.encoding.signals(found), argmax)[0, unit]
                    ):
                        codes, differs = found, True
                        break
            left -= 1
            name = None if argmax else unit
            if differs:
                signals = tuple(inputs.encoding.signals(codes)[0].tolist())
                yield Verdict(
                    index, name, "differs", signals, None if index else encoding.pack(codes)[0]
                )
            else:
                yield Verdict(index, name, "equal" if decided else "unknown")


def _apart(twins: tuple[Layer, Layer], signals: Signals, argmax: bool) -> NDArray[np.bool_]:
    real, integer = (layer.sums(signals) for layer in twins)
    apart: NDArray[np.bool_] = (
        (real.argmax(axis=1) != integer.argmax(axis=1))[:, None]
        if argmax
        else (real >= 0) != (integer >= 0)
    )
    return apart


def _holds(weights: NDArray[Any], bias: float, *, strictly: bool) -> Inequality:
    """`w·x + b >= 0`, or `> 0`. With real weights the strict one is widened, which can hide no difference."""
    if (weights % 1).any():
        return weights / np.abs(weights).max(), -bias / np.abs(weights).max()
    return weights.astype(np.float64), math.floor(-bias) + 1 if strictly else math.ceil(-bias)


def _sign_cases(real: Layer, integer: Layer, unit: int) -> Iterator[list[Inequality]]:
    for high, low in ((real, integer), (integer, real)):
        yield [
            _holds(high.weights[unit], high.biases[unit], strictly=False),
            _holds(-low.weights[unit], -low.biases[unit], strictly=True),
        ]


def _argmax_cases(real: Layer, integer: Layer) -> Iterator[list[Inequality]]:
    def beats(layer: Layer, a: int, b: int) -> Inequality:
        return _holds(
            layer.weights[a] - layer.weights[b], layer.biases[a] - layer.biases[b], strictly=a > b
        )

    for winner, rival in permutations(range(real.units), 2):
        others = (other for other in range(real.units) if other != winner)
        yield [beats(real, rival, winner), *(beats(integer, winner, other) for other in others)]


class _Inputs:
    """Every input of an encoding, as a choice for each field among the codes that give different signals."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        cuts: list[list[int]] = [[] for _ in encoding.fields]
        for index, cut in enumerate(encoding.cuts):
            cuts[cut.field].append(index)
        self.codes, blocks = [], []
        for field, indices in zip(encoding.fields, cuts, strict=True):
            own = [encoding.cuts[index] for index in indices]
            edges = {
                field.lowest,
                *(min(cut.code + step, field.highest) for cut in own for step in (0, 1)),
            }
            code_of = {
                tuple(
                    code >= cut.code if cut.test == ">=" else code == cut.code for cut in own
                ): code
                for code in sorted(edges, reverse=True)
            }
            self.codes.append(np.array(list(code_of.values())))
            blocks.append(np.array(list(code_of), dtype=np.float64) * 2 - 1)
        self.counts = [len(codes) for codes in self.codes]
        order = np.argsort([index for indices in cuts for index in indices])
        self.signals = sparse.block_diag(blocks, format="csc")[:, order]
        self.one_each = LinearConstraint(
            sparse.block_diag([np.ones((1, count)) for count in self.counts]), 1, 1
        )

    def probes(self, most: int) -> tuple[NDArray[np.int64], bool]:
        """The codes of all inputs if there are at most `most`, or else of random ones, and whether they are all."""
        total, random = math.prod(self.counts), np.random.default_rng(0)
        if total > most:
            return np.column_stack([random.choice(codes, most) for codes in self.codes]), False
        rest, columns = np.arange(total), []
        for codes in self.codes:
            rest, choice = np.divmod(rest, len(codes))
            columns.append(codes[choice])
        return np.column_stack(columns), True

    def solve(
        self, case: list[Inequality], seconds: float
    ) -> tuple[NDArray[np.int64] | None, bool]:
        """The codes of an input that meets the inequalities, if one was found, and whether there is provably none."""
        if seconds <= 0:
            return None, False
        weights, bounds = zip(*case, strict=True)
        rows = (self.signals @ np.array(weights).T).T
        result = milp(
            np.zeros(rows.shape[1]),
            constraints=[LinearConstraint(rows, bounds), self.one_each],
            integrality=1,
            bounds=Bounds(0, 1),
            options={"time_limit": seconds},
        )
        if result.x is None:
            return None, result.status == _INFEASIBLE
        return np.concatenate(self.codes)[None, result.x > 0.5], False
