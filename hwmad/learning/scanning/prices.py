"""What the taps of a scanning model cost, with all that they need: cuts, differences and delays."""

from functools import cache

import numpy as np

from hwmad.cost.scan import ScanPrices
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.scanning.candidates import CandidateCuts
from hwmad.learning.settings import Settings
from hwmad.model.scan import Tap

_USUAL_UNITS_A_CLASS = 24


def fixed_cells(cuts: CandidateCuts, classes: int, settings: Settings) -> float:
    """Price the accumulators of these `classes`, the argmax, the counters and the handshake.

    `cuts` has the window and the hop, and `settings` the family.
    """
    return ScanPrices(settings.fabric).fixed(
        classes=classes, window=cuts.window, hop=cuts.hop, units_a_class=_USUAL_UNITS_A_CLASS
    )


class TapPrices:
    """Shares out the cost of cuts and delay lines among the taps that read them.

    Parameters
    ----------
    cuts, taps
        The candidates. The taps of one cut are neighbours, in the order of their delays.
    settings
        Has the family.
    """

    def __init__(self, cuts: CandidateCuts, taps: list[Tap], settings: Settings) -> None:
        prices = ScanPrices(settings.fabric)
        at_once = (0,) * len(cuts.window)
        every_cut = cuts.scan([Tap(index, at_once) for index in range(len(cuts.all))], biases=())
        encoding = every_cut.encoding(cuts.fields)

        self._cut_cells = settings.prices.cuts(encoding)
        self._quantity_of_cut = np.array([cut.field for cut in every_cut.cuts])
        self._quantity_cells = np.zeros(len(every_cut.quantities))
        for index, quantity in enumerate(every_cut.quantities):
            if quantity.lag:
                lag = every_cut.clocks(quantity.lag)
                self._quantity_cells[index] = prices.difference(
                    encoding.fields[index].width - 1, lag
                )

        self._cut_of_tap = np.array([tap.cut for tap in taps])
        self._delays = np.array([every_cut.clocks(tap.delay) for tap in taps])
        self._stretch_cells = cache(lambda length: prices.delay_line([length - 1]))

    def shares(self, kept: Array) -> Array:
        """The cells of each of the taps with the indices `kept`, if those are all that there are.

        A tap pays for the delay line from the tap before it. A cut and a difference are paid for
        equally by the taps that read them.
        """
        cuts = self._cut_of_tap[kept]
        delays = self._delays[kept]
        follows_a_tap = np.diff(cuts, prepend=-1) == 0
        lengths = np.where(follows_a_tap, np.diff(delays, prepend=0), delays + 1)
        distinct, which = np.unique(lengths, return_inverse=True)
        line_cells = np.array([self._stretch_cells(int(length)) for length in distinct])[which]

        quantities = self._quantity_of_cut[cuts]
        cut_cells = self._cut_cells[cuts] / np.bincount(cuts)[cuts]
        quantity_cells = self._quantity_cells[quantities] / np.bincount(quantities)[quantities]
        return np.asarray(line_cells + cut_cells + quantity_cells)
