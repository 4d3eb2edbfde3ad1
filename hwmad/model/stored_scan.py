"""A scanning model's window, quantities and taps, as the model file holds them."""

from dataclasses import asdict
from math import prod

import msgspec

from hwmad.data.encoding import Cut
from hwmad.model.scan import Delay, Quantity, Scan, Tap


class StoredQuantity(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A `Quantity`, without the keys that it does not use."""

    field: int | None = None
    lag: Delay | None = None
    shift: int = 0
    axis: int | None = None


class StoredScan(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A `Scan` without its cuts, which stand where those of any other model do."""

    window: tuple[int, ...]
    hop: int | None = None
    quantities: list[StoredQuantity]
    taps: list[tuple[int, Delay]]
    biases: tuple[int, ...]


def store_scan(scan: Scan) -> StoredScan:
    """All of `scan` but its cuts."""
    return StoredScan(
        window=scan.window,
        hop=scan.hop,
        quantities=[StoredQuantity(**asdict(quantity)) for quantity in scan.quantities],
        taps=[(tap.cut, tap.delay) for tap in scan.taps],
        biases=scan.biases,
    )


def read_scan(stored: StoredScan, cuts: tuple[Cut, ...]) -> Scan:
    """The scan that `stored` describes, with these `cuts` on its quantities."""
    return Scan(
        window=stored.window,
        hop=prod(stored.window) if stored.hop is None else stored.hop,
        quantities=tuple(Quantity(**msgspec.structs.asdict(each)) for each in stored.quantities),
        cuts=cuts,
        taps=tuple(Tap(*tap) for tap in stored.taps),
        biases=stored.biases,
    )
