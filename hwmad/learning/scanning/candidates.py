"""The cuts and the taps among which training chooses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.data.cuts import default_cuts
from hwmad.data.encoding import Codes, Cut, Field
from hwmad.data.windows import Windows
from hwmad.learning.margin.cuts import round_codes
from hwmad.learning.margin.kernel_types import Array
from hwmad.model.scan import Delay, Quantity, Scan, Tap

_SAMPLED_VALUES = 100_000
_MOST_CUTS = 150
"""The channels share about this many cuts."""
_MOST_CUTS_PER_QUANTITY = 15
_LEVELS_PER_PIXEL = 3
_LAGS = (1, 4)
_CUTS_PER_AXIS = 12
_DELAYS = 13
_MOST_TAPS = 4096


@dataclass(frozen=True, eq=False, kw_only=True)
class CandidateCuts:
    """The cuts with which training starts. They are numbered in the order of `all`.

    Attributes
    ----------
    fields, window, hop
        As in a scanning model.
    quantities
        What the cuts read.
    on_samples, on_position
        The cuts on fields and their differences, and those on a coordinate.
    spreads
        The standard deviation of each field's codes.
    """

    fields: tuple[Field, ...]
    window: tuple[int, ...]
    hop: int
    quantities: tuple[Quantity, ...]
    on_samples: tuple[Cut, ...]
    on_position: tuple[Cut, ...]
    spreads: Array

    @property
    def all(self) -> tuple[Cut, ...]:
        """Every cut."""
        return self.on_samples + self.on_position

    @property
    def samples(self) -> int:
        """The samples in a window."""
        return prod(self.window)

    def scan(self, taps: Sequence[Tap], biases: Sequence[int]) -> Scan:
        """The scan with these `taps` and `biases`, and only the cuts and quantities they read."""
        cuts = {cut: index for index, cut in enumerate(sorted({tap.cut for tap in taps}))}
        read = sorted({self.all[cut].field for cut in cuts})
        return Scan(
            window=self.window,
            hop=self.hop,
            quantities=tuple(self.quantities[index] for index in read),
            cuts=tuple(
                replace(self.all[cut], field=read.index(self.all[cut].field)) for cut in cuts
            ),
            taps=tuple(Tap(cuts[tap.cut], tap.delay) for tap in taps),
            biases=tuple(biases),
        )

    def taps(self, span: int) -> list[Tap]:
        """The candidate taps of a network that reads `span` samples along each axis.

        If that is the whole window there is only one position, so that is no use as a signal, and
        every delay is worth having. Otherwise a signal's delays grow further apart with age.
        """
        sizes = [min(span, size) for size in self.window]
        is_whole = sizes == list(self.window)
        if len(sizes) == 2 or is_whole:
            delays: list[Delay] = list(product(*map(range, sizes)))
        else:
            spread = (sizes[0] - 1) * np.linspace(0, 1, _DELAYS) ** 1.6
            delays = [(delay,) for delay in np.unique(np.rint(spread)).astype(int).tolist()]

        taps = []
        for index, cut in enumerate(self.on_samples):
            fits = (np.add(delays, self.quantities[cut.field].lag or 0) < sizes).all(axis=1)
            taps += [Tap(index, delays[place]) for place in np.flatnonzero(fits)]
        if len(taps) > _MOST_TAPS:
            kept = np.random.default_rng(0).permutation(len(taps))[:_MOST_TAPS]
            taps = [taps[index] for index in np.sort(kept)]

        for index, cut in enumerate(self.on_position, len(self.on_samples)):
            if cut.code >= sizes[self.quantities[cut.field].axis or 0]:
                taps.append(Tap(index, (0,) * len(sizes)))
        return taps


def candidate_cuts(fields: tuple[Field, ...], windows: Windows, hop: int) -> CandidateCuts:
    """Choose cuts from some training `windows` of these `fields`, for a model with this `hop`."""
    samples = prod(windows.shape)
    stride = ceil_div(len(windows) * samples, _SAMPLED_VALUES)
    codes = windows.codes(slice(None, None, stride))
    flat = codes.reshape(-1, len(fields))
    quantities = [Quantity(field=index) for index in range(len(fields))]

    is_image = len(windows.shape) == 2
    if is_image:
        cuts = [
            Cut(index, ">=", code)
            for index in range(len(fields))
            for code in sorted(round_codes(flat[:, index], _LEVELS_PER_PIXEL))
        ]
        cuts = cuts or list(default_cuts(fields, flat))
    else:
        share = _MOST_CUTS // (len(fields) * (1 + len(_LAGS)))
        count = min(_MOST_CUTS_PER_QUANTITY, max(3, share))
        cuts = list(default_cuts(fields, flat, count + 2))
        for index, lag in product(range(len(fields)), _LAGS):
            if fields[index].categories is None and 2 * lag <= samples:
                quantity, codes_of_cuts = _difference(fields, codes, index, lag, count - 1)
                cuts += [Cut(len(quantities), ">=", code) for code in codes_of_cuts]
                quantities.append(quantity)

    on_position: list[Cut] = []
    for axis, size in enumerate(windows.shape if hop == samples else ()):
        # A power of two apart, these read only the top bits of a counter.
        step = 1 << (ceil_div(size, _CUTS_PER_AXIS + 4) - 1).bit_length()
        on_position += [Cut(len(quantities), ">=", code) for code in range(step, size, step)]
        quantities.append(Quantity(axis=axis))

    return CandidateCuts(
        fields=fields,
        window=windows.shape,
        hop=hop,
        quantities=tuple(quantities),
        on_samples=tuple(cuts),
        on_position=tuple(on_position),
        spreads=flat.std(axis=0),
    )


def _difference(
    fields: Sequence[Field], codes: Codes, index: int, lag: int, count: int
) -> tuple[Quantity, list[int]]:
    """A difference of samples, without the low bits that `count` cuts can spare, and those cuts."""
    column = codes[:, :, index].astype(np.int64)
    quantiles = np.quantile(
        column[:, lag:] - column[:, :-lag], np.arange(1, count + 1) / (count + 1)
    )
    smallest_gap = int(np.diff(quantiles).min())
    shift = min(max(0, (smallest_gap // 2).bit_length() - 1), fields[index].width - 1)

    quantity = Quantity(field=index, lag=(lag,), shift=shift)
    values = quantity.values(codes)[:, lag:].reshape(-1, 1)
    if values.min() == values.max():
        return quantity, []
    field = Field("difference", fields[index].width + 1 - shift, signed=True)
    return quantity, [cut.code for cut in default_cuts([field], values, count)]
