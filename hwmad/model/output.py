"""The layout of the core's output word, and the word that the core must give for each row."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import signed_width
from hwmad.data.encoding import Codes, Signals
from hwmad.model.model import Model
from hwmad.model.network import Network


@dataclass(frozen=True)
class OutputLayout:
    """The output word: the decision from bit 0, and above it any scores, unit 0 first.

    Attributes
    ----------
    decision_width
        The number of bits in the decision: a class index, or a sign for each unit.
    scores
        How many scores follow. A score is the sum of a unit in the last layer, or in a scanning
        model its total over the window.
    score_width
        The number of bits in each score, which is in two's complement.
    """

    decision_width: int
    scores: int = 0
    score_width: int = 0

    @classmethod
    def of(cls, network: Network, *, scores: bool = False) -> "OutputLayout":
        """The layout for `network`. With `scores`, they are just wide enough for any input."""
        if not scores:
            return cls(decision_width=network.output_width)
        last = network.layers[-1]
        lowest = int((last.biases - last.reach).min())
        highest = int((last.biases + last.reach).max())
        return cls(
            decision_width=network.output_width,
            scores=last.units,
            score_width=signed_width(lowest, highest),
        )

    @classmethod
    def of_model(cls, model: Model, *, scores: bool = False) -> "OutputLayout":
        """The layout for `model`. With `scores`, they are just wide enough for any input."""
        layout = cls.of(model.hardware, scores=scores)
        if not (model.scan and scores):
            return layout
        lowest, highest = model.scan.total_bounds(model.hardware)
        return replace(layout, score_width=signed_width(int(lowest.min()), int(highest.max())))

    @property
    def width(self) -> int:
        """The number of bits in the word."""
        return self.decision_width + self.scores * self.score_width

    def score_offset(self, unit: int) -> int:
        """The position of the lowest bit in the score of `unit`."""
        return self.decision_width + unit * self.score_width


def output_words(
    model: Model, codes: Codes, *, scores: bool = False, layout: OutputLayout | None = None
) -> list[int]:
    """The value of port `y` that the hardware must give for each row.

    Parameters
    ----------
    model
        A model that has an integer network.
    codes
        The rows, of shape (rows, fields), or for a scanning model (windows, samples, fields).
    scores
        Whether the word includes the scores. This is ignored if a layout is given.
    layout
        The layout of the word, for a core that does not have the model's narrowest.
    """
    network = model.hardware
    layout = layout or OutputLayout.of_model(model, scores=scores)
    if model.scan:
        totals = model.scores(codes)
        return _with_scores(totals.argmax(axis=1).tolist(), totals, layout)
    words: list[int] = []
    for signals in model.batches(codes):
        words += network_words(network, signals, layout)
    return words


def network_words(network: Network, signals: Signals, layout: OutputLayout) -> list[int]:
    """The output word, in this `layout`, that `network` gives for each row of `signals`."""
    decisions = network.decide(signals)
    words: list[int]
    if network.readout == "argmax":
        words = decisions.tolist()
    else:
        packed = np.packbits(decisions, axis=1, bitorder="little")
        words = [int.from_bytes(row.tobytes(), "little") for row in packed]

    return _with_scores(words, network.scores(signals), layout) if layout.scores else words


def _with_scores(words: list[int], scores: NDArray[np.int64], layout: OutputLayout) -> list[int]:
    """Put each row's `scores` above its decision in `words`, if the `layout` has any."""
    if layout.scores:
        mask = (1 << layout.score_width) - 1
        for row, sums in enumerate(scores.tolist()):
            for unit, score in enumerate(sums):
                words[row] |= (score & mask) << layout.score_offset(unit)
    return words
