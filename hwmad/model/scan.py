"""How a network slides along a stream: its window, its cuts, and the taps of its delay line.

    samples ─► quantities ─► cuts ─► delay line ─► taps ─► network ─► totals ─► argmax

A *quantity* is a whole number that is known at each sample: a field, a difference of samples, or a
coordinate in the window. The network runs at every *position*, which is a sample at which all that
it reads lies inside the window. Its last sums are added up over the positions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import signed_width
from hwmad.data.encoding import Codes, Cut, Encoding, Field, Signals
from hwmad.errors import HwmadError
from hwmad.model.layer import MAX_BIAS
from hwmad.model.network import Network

FEWEST_SAMPLES = 4
MOST_SAMPLES = 1 << 20
ABOUT_CONFIDENCE = "To set how near to 0 a unit's sum must be for it to learn, use --confidence"
"""That option was once called `--window`, so an old command line can give a tiny window."""

Delay = tuple[int, ...]
"""How far back a sample lies along each axis of the window."""


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """A number that cuts compare with constants. It has either a `field` or an `axis`.

    Attributes
    ----------
    field
        The index of the field whose code it is.
    lag
        If given, the field's code this much earlier is subtracted.
    shift
        The low bits that are dropped from each code first, which makes a subtractor narrower.
    axis
        The axis of the window along which it is the sample's coordinate, from 0.
    """

    field: int | None = None
    lag: Delay | None = None
    shift: int = 0
    axis: int | None = None

    def bounds(self, fields: Sequence[Field], window: Sequence[int]) -> tuple[int, int]:
        """Its lowest and its highest value, for samples with these `fields` in this `window`."""
        if self.field is None:
            return 0, window[self.axis or 0] - 1
        lowest = fields[self.field].lowest >> self.shift
        highest = fields[self.field].highest >> self.shift
        return (lowest - highest, highest - lowest) if self.lag else (lowest, highest)

    def values(self, codes: Codes) -> NDArray[Any]:
        """Its value at each sample of `codes`, which has the shape (windows, *window, fields).

        Where the lag reaches outside the window, the value has no meaning.
        """
        shape = codes.shape[:-1]
        if self.field is None:
            return np.broadcast_to(np.indices(shape[1:])[self.axis or 0], shape)
        present = codes[..., self.field].astype(np.int64) >> self.shift
        if not self.lag:
            return present
        earlier = np.roll(present, self.lag, axis=range(1, len(shape)))
        return np.asarray(present - earlier)


class Tap(NamedTuple):
    """An input of the network: the signal of the cut with the index `cut`, after a `delay`."""

    cut: int
    delay: Delay


@dataclass(frozen=True, kw_only=True)
class Scan:
    """All that a scanning model has beside its fields and its network.

    Parameters
    ----------
    window
        The samples of a window, as `(N,)`, or an image's height and width. An image arrives in
        raster order.
    hop
        The samples from the start of one window to the start of the next. It divides the window.
        Only a window of the form `(N,)`, with no cut on the coordinate, may overlap the next.
    quantities
        The numbers that the cuts read.
    cuts
        The comparators. The `field` of each is an index into `quantities`.
    taps
        The network's inputs.
    biases
        For each class, a number that is added once to its total.

    Raises
    ------
    HwmadError
        If these do not suit each other.
    """

    window: tuple[int, ...]
    hop: int
    quantities: tuple[Quantity, ...]
    cuts: tuple[Cut, ...]
    taps: tuple[Tap, ...]
    biases: tuple[int, ...]

    def __post_init__(self) -> None:
        check_window(self.window, self.hop)
        for quantity in self.quantities:
            self._check_quantity(quantity)
        if not all(0 <= cut.field < len(self.quantities) for cut in self.cuts):
            raise HwmadError("a cut reads a quantity that the model lacks")
        for tap in self.taps:
            if not 0 <= tap.cut < len(self.cuts):
                raise HwmadError(f"a tap reads cut {tap.cut}, which the model lacks")
            self._check_delay(tap.delay)
        self._check_delay(self.reach)
        if max(map(abs, self.biases), default=0) > MAX_BIAS:
            raise HwmadError(f"a bias is past the limit of ±{MAX_BIAS}")

    def _check_quantity(self, quantity: Quantity) -> None:
        if quantity.field is not None:
            is_valid = quantity.axis is None and quantity.field >= 0 and quantity.shift >= 0
        else:
            is_valid = quantity.axis in range(len(self.window))
            is_valid &= quantity.lag is None and not quantity.shift
        if not is_valid:
            raise HwmadError("a cut must read a field, a difference of its samples, or an axis")
        if quantity.lag is not None:
            self._check_delay(quantity.lag)
        if quantity.field is None and self.hop < self.samples:
            raise HwmadError("windows that overlap cannot have a cut on the position")

    def _check_delay(self, delay: Delay) -> None:
        fits = len(delay) == len(self.window) and all(
            0 <= back < size for back, size in zip(delay, self.window, strict=True)
        )
        if not fits:
            raise HwmadError(
                f"a delay of {list(delay)} does not lie inside a window of {list(self.window)}"
            )

    @property
    def samples(self) -> int:
        """The samples in a window."""
        return prod(self.window)

    @cached_property
    def reach(self) -> Delay:
        """How far back the network reads along each axis. It is also the first position."""
        reach = np.zeros(len(self.window), np.int64)
        for tap in self.taps:
            lag = self.quantities[self.cuts[tap.cut].field].lag or 0
            reach = np.maximum(reach, np.add(tap.delay, lag))
        return tuple(reach.tolist())

    @property
    def positions(self) -> int:
        """The number of positions in a window."""
        return prod(size - back for size, back in zip(self.window, self.reach, strict=True))

    def clocks(self, delay: Delay) -> int:
        """A `delay` as a number of samples of the stream."""
        return int(np.ravel_multi_index(delay, self.window))

    def encoding(self, fields: Sequence[Field]) -> Encoding:
        """The cuts as an ordinary encoding, with a field for each quantity of these `fields`."""
        derived = []
        for index, quantity in enumerate(self.quantities):
            field = quantity.field
            if field is not None and (
                field >= len(fields) or quantity.shift >= fields[field].width
            ):
                raise HwmadError(f"a cut reads bits of field {field} that the model lacks")
            lowest, highest = quantity.bounds(fields, self.window)
            width = signed_width(lowest, highest) if lowest < 0 else max(1, highest.bit_length())
            derived.append(Field(f"quantity{index}", width, signed=lowest < 0))
        return Encoding(tuple(derived), self.cuts)

    def total_bounds(self, network: Network) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The lowest and the highest total that each class of `network` could have."""
        last = network.layers[-1]
        middle = last.biases * self.positions + self.biases
        return middle - last.reach * self.positions, middle + last.reach * self.positions

    def tap_signals(self, fields: Sequence[Field], codes: Codes) -> Signals:
        """The network's inputs, of shape (windows, positions, taps).

        `codes` has the shape (windows, samples, fields), and `fields` describes those.
        """
        grid = codes.reshape(len(codes), *self.window, len(fields))
        values = np.stack([quantity.values(grid).ravel() for quantity in self.quantities], axis=1)
        by_cut = np.ascontiguousarray(self.encoding(fields).signals(values).T)
        by_cut = by_cut.reshape(len(self.cuts), len(codes), *self.window)

        by_tap = np.empty((len(self.taps), len(codes), self.positions), np.int8)
        for signals, tap in zip(by_tap, self.taps, strict=True):
            axes = zip(self.reach, tap.delay, self.window, strict=True)
            earlier = [slice(first - back, size - back) for first, back, size in axes]
            signals[:] = by_cut[tap.cut][(slice(None), *earlier)].reshape(signals.shape)
        return by_tap.transpose(1, 2, 0)

    def totals(self, fields: Sequence[Field], network: Network, codes: Codes) -> NDArray[np.int64]:
        """Each class's total, of shape (windows, classes). This defines what a core must do.

        `fields` and `codes` are as for `tap_signals`, and `network` reads the taps.
        """
        totals = np.empty((len(codes), len(self.biases)), np.int64)
        step = max(1, (1 << 24) // (self.samples * max(len(self.taps), len(self.cuts))))
        for start in range(0, len(codes), step):
            signals = self.tap_signals(fields, codes[start : start + step])
            sums = network.scores(signals.reshape(-1, len(self.taps)))
            totals[start : start + step] = sums.reshape(len(signals), self.positions, -1).sum(
                axis=1
            )
        totals += self.biases
        return totals


def check_window(window: Sequence[int], hop: int) -> None:
    """Refuse a `window` that is too small or too large, or a `hop` that does not suit it."""
    samples = prod(window)
    if len(window) == 1 and samples < FEWEST_SAMPLES:
        raise HwmadError(
            f"a window has at least {FEWEST_SAMPLES} samples, not {samples}. {ABOUT_CONFIDENCE}"
        )
    if len(window) not in (1, 2) or min(window) < 1:
        raise HwmadError("a window is a number of samples, or an image's size such as 28x28")
    if not FEWEST_SAMPLES <= samples <= MOST_SAMPLES:
        raise HwmadError(
            f"a window has {FEWEST_SAMPLES} to {MOST_SAMPLES:,} samples, not {samples:,}"
        )
    if len(window) == 2 and hop != samples:
        raise HwmadError("images cannot overlap: leave out the hop")
    if hop < 1 or samples % hop:
        divisors = [count for count in range(1, samples + 1) if samples % count == 0]
        nearest = min(divisors, key=lambda divisor: abs(divisor - hop))
        raise HwmadError(
            f"a hop of {hop:,} does not divide the window of {samples:,} samples: "
            f"give one that does, such as {nearest:,}"
        )
