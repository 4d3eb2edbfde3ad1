"""What a user asks of training, checked before any data is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from hwmad.cost.prices import Prices
from hwmad.data.limits import check_network
from hwmad.errors import HwmadError
from hwmad.learning.detector import Recall
from hwmad.learning.margin.options import RULE, UNIT_KINDS
from hwmad.learning.rules.rule import Option
from hwmad.learning.rules.table import find_rule
from hwmad.logic.fabric import Fabric
from hwmad.model.layer import MAX_WEIGHT_BITS
from hwmad.model.model import Model
from hwmad.model.scan import ABOUT_CONFIDENCE, check_window
from hwmad.targets import FAMILIES, find_target

ClassWeight = str | Mapping[Any, float] | None
WindowSize = int | str | Sequence[int]
"""A window as a user gives it: 128, (28, 28), or either as text, "128" or "28x28"."""

_HOP = Option(name="hop", kind=int, default=None, help="", low=1)
_RANGES = (
    Option(name="weight_bits", kind=int, default=None, help="", low=1, high=MAX_WEIGHT_BITS),
    Option(name="cells", kind=int, default=None, help="", low=1),
    Option(name="seed", kind=int, default=0, help="", high=2**63),
)
_ONLY_FOR_THE_DEFAULT_RULE = ("cells", "like", "recall", "image", "window")
_SETTINGS_OF_ADALINES = ("hidden", "weight_bits", "like")
_OPTIONS_OF_ADALINES = ("fan_in", "confidence")
_BINARY_HIDDEN = (128,)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every option of training. `train`, `sweep` and `MadalineClassifier` each build one.

    Attributes
    ----------
    rule
        The name of the learning rule.
    hidden
        The units in each hidden layer, or None to leave the shape to the rule.
    weight_bits
        The declared width of every layer's weights, or None for as many bits as they need.
    real
        Whether to keep real weights, which must be quantized before they can be a circuit.
    analog
        Whether a classic rule reads the values of the numbers, and not cuts on them.
    cells
        The budget: the most logic cells that the combinational core may take, or with a window
        the whole core.
    family
        The FPGA family whose cells are counted, and whose lookup tables the units are shaped for.
    stored_bits
        The most bits of the input that the cuts may read. If this is given, each bit that they do
        read also takes a cell from the budget.
    like
        A model whose fields, cuts, classes, shape and widths are to be kept.
    class_weight
        "balanced", or a weight for some of the labels. The others have a weight of 1.
    recall
        The class to detect, and the share of its rows to catch.
    image
        The height and width of the image whose pixels the columns are, row by row. Training then
        also shows copies that are shifted by one pixel.
    window
        For a scanning model, the samples of a window as `(N,)`, or an image's height and width.
    hop
        The samples from the start of one window to the start of the next. Once checked, it is
        None only if there is no window. The default is the whole window.
    seed
        The seed of every random choice.
    options
        The rule's own options, by name. Once checked, it has all of them, with their defaults.
    """

    rule: str = RULE.name
    hidden: Sequence[int] | None = None
    weight_bits: int | None = None
    real: bool = False
    analog: bool = False
    cells: int | None = None
    family: str = "generic"
    stored_bits: int | None = None
    like: Model | None = None
    class_weight: ClassWeight = None
    recall: Recall | None = None
    image: tuple[int, int] | None = None
    window: tuple[int, ...] | None = None
    hop: int | None = None
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check_values()
        self._check_combinations()
        self._check_scanning()

    @property
    def fixed_hidden(self) -> tuple[int, ...] | None:
        """The hidden layers that the default rule must have, or None if it may choose them."""
        if self.like:
            return self.like.network.shape[1:-1]
        if self.hidden is not None:
            return tuple(self.hidden)
        # The search sizes sparse networks, and one with 1-bit weights has every connection.
        return _BINARY_HIDDEN if self.weight_bits == 1 else None

    @property
    def shape_is_given(self) -> bool:
        """Whether the user has fixed the network's layers or its weights' type."""
        return self.real or any(getattr(self, name) is not None for name in _SETTINGS_OF_ADALINES)

    @property
    def stays_real(self) -> bool:
        """Whether the default rule is to keep real weights."""
        return self.real or (self.like is not None and self.like.integer is None)

    @property
    def unit_kinds(self) -> tuple[str, ...]:
        """The kinds of hidden unit that the default rule may choose among."""
        if self.options["units"]:
            return (self.options["units"],)
        return ("adalines",) if self._given_for_adalines() else UNIT_KINDS

    @property
    def fabric(self) -> Fabric:
        """The cells that shape the network. With neither a family nor a budget, they are xc7's."""
        unconstrained = self.family == "generic" and not self.cells
        return find_target("xc7" if unconstrained else self.family).fabric

    @property
    def prices(self) -> Prices:
        """The rough prices of a network's parts in those cells."""
        return Prices.of(self.fabric)

    def _given_for_adalines(self) -> list[str]:
        """Name the options that were given and that describe Adalines."""
        names = [name for name in _SETTINGS_OF_ADALINES if getattr(self, name) is not None]
        names += [name for name in _OPTIONS_OF_ADALINES if self.options.get(name) is not None]
        return [*names, "real"] if self.real else names

    def _check_values(self) -> None:
        """Check each value, and store it in its proper type, although the class is frozen."""
        rule = find_rule(self.rule)
        object.__setattr__(self, "hidden", rule.checked_hidden(self.hidden))
        # The inputs and outputs are not known yet, but the hidden layers alone may be too large.
        check_network((1, *(self.hidden or ()), 1))
        object.__setattr__(self, "options", rule.settings(self.options))

        for option in _RANGES:
            value = getattr(self, option.name)
            if value is not None:
                object.__setattr__(self, option.name, option.checked(value))
        if self.family not in FAMILIES:
            raise HwmadError(f"family must be one of {', '.join(FAMILIES)}, not {self.family!r}")

    def _check_combinations(self) -> None:
        for name in _ONLY_FOR_THE_DEFAULT_RULE:
            if self.rule != RULE.name and getattr(self, name) is not None:
                raise HwmadError(f"the rule {self.rule} has no option {name}: only {RULE.name} has")
        if self.analog:
            find_rule(self.rule).check_analog()
        if self.real:
            reason = "real weights have no width or circuit"
            self._refuse_with("real", ("weight_bits", "cells", "like"), reason)
        if self.like and self.like.predicts_from_values:
            raise HwmadError(
                "like cannot retrain a model whose real weights read the fields' values, since it "
                "has no cuts to keep: run `hwmad quantize` on it first, or leave out like"
            )
        if self.stays_real and self.recall:
            raise HwmadError(
                "recall needs integer weights, since quantizing would move its threshold"
            )
        if self.like:
            reason = "the model settles that"
            self._refuse_with("like", ("hidden", "weight_bits", "cells", "image"), reason)
        if self.options.get("units") == "tables" and self._given_for_adalines():
            raise HwmadError(
                f"{self._given_for_adalines()[0]} describes Adalines, so it cannot be given with "
                "table units: leave one of the two out"
            )
        if self.weight_bits == 1 and (self.cells or self.options.get("fan_in")):
            raise HwmadError(
                "1-bit weights are all ±1, so cells and fan_in cannot remove any connection: "
                "use 2 bits, which can hold 0"
            )

    def _check_scanning(self) -> None:
        if self.window is None:
            if self.hop is not None:
                raise HwmadError("hop is the step from one window to the next: give a window too")
            return
        hop = prod(self.window) if self.hop is None else int(_HOP.checked(self.hop))
        check_window(self.window, hop)
        object.__setattr__(self, "hop", hop)

        self._refuse_with("window", ("like",), "a scanning model has no folded core to reload")
        self._refuse_with(
            "window", ("image",), "a window of HxW is trained on distorted copies by itself"
        )
        if self.options["sum_share"]:
            raise HwmadError("a scanning model has no sums of fields: leave out sum_share")
        for_adalines = self._given_for_adalines()
        if self.options["units"] == "adalines":
            for_adalines.append("units=adalines")
        if for_adalines:
            raise HwmadError(
                f"{for_adalines[0]} describes Adalines, and a scanning model is made of table "
                "units: leave it out, and set the size with cells"
            )

    def _refuse_with(self, name: str, others: Sequence[str], reason: str) -> None:
        for other in others:
            if getattr(self, other) is not None:
                raise HwmadError(f"{name} and {other} cannot be given together: {reason}")


def window_shape(size: WindowSize | None) -> tuple[int, ...] | None:
    """The `window` of `Settings` for a `size` that a user gave. None stays None."""
    if size is None:
        return None
    parts = size.lower().split("x") if isinstance(size, str) else np.ravel(size).tolist()
    try:
        numbers = [float(part) for part in parts]
    except (TypeError, ValueError):
        raise HwmadError(
            f"a window is a number of samples, or an image's size such as 28x28, not {size!r}"
        ) from None
    if not all(number.is_integer() for number in numbers):
        raise HwmadError(f"a window is a whole number of samples, not {size}. {ABOUT_CONFIDENCE}")
    return tuple(map(int, numbers))
