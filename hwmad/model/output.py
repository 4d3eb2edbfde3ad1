"""The layout of the core's output word."""

from dataclasses import dataclass

import numpy as np

from hwmad.data.encoding import Codes
from hwmad.model.model import Model
from hwmad.model.network import Network


@dataclass(frozen=True)
class OutputLayout:
    """The decision from bit 0, then `scores` sums of `score_width` bits each, in two's complement, unit 0 first."""

    decision_width: int
    scores: int = 0
    score_width: int = 0

    @classmethod
    def of(cls, network: Network, *, scores: bool = False) -> "OutputLayout":
        if not scores:
            return cls(network.output_width)
        last = network.layers[-1]
        reach = np.abs(last.weights).sum(axis=1)
        highest, lowest = int((last.biases + reach).max()), int((last.biases - reach).min())
        return cls(network.output_width, last.units, max(highest, ~lowest).bit_length() + 1)

    @property
    def width(self) -> int:
        return self.decision_width + self.scores * self.score_width

    def score_offset(self, unit: int) -> int:
        return self.decision_width + unit * self.score_width


def output_words(
    model: Model, codes: Codes, *, scores: bool = False, layout: OutputLayout | None = None
) -> list[int]:
    """The value of port `y` that the hardware must give for each row."""
    network = model.hardware
    layout = layout or OutputLayout.of(network, scores=scores)
    mask = (1 << layout.score_width) - 1
    words: list[int] = []
    for signals in model.batches(codes):
        decisions = network.decide(signals)
        if network.readout == "argmax":
            batch = decisions.tolist()
        else:
            packed = np.packbits(decisions, axis=1, bitorder="little")
            batch = [int.from_bytes(row.tobytes(), "little") for row in packed]
        if layout.scores:
            for row, sums in enumerate(network.trace(signals)[-1].tolist()):
                batch[row] |= sum(
                    (value & mask) << layout.score_offset(unit) for unit, value in enumerate(sums)
                )
        words += batch
    return words
