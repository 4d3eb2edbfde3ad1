"""What a user asks of training, checked before any data is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hwmad.data.limits import check_network
from hwmad.errors import HwmadError
from hwmad.learning.margin.options import RULE
from hwmad.learning.rules.rule import Option
from hwmad.learning.rules.table import find_rule
from hwmad.model.model import Model
from hwmad.model.network import MAX_WEIGHT_BITS
from hwmad.targets import FAMILIES

ClassWeight = str | Mapping[Any, float] | None

_RANGES = (
    Option("weight_bits", int, None, "", low=1, high=MAX_WEIGHT_BITS),
    Option("cells", int, None, "", low=1),
    Option("seed", int, 0, "", high=2**63),
)


@dataclass(frozen=True)
class Settings:
    """`cells` limits the combinational core in `family`.

    Where `stored_bits` is given, the cuts may read at most so many bits of the input, and each costs a cell too.
    `options` are those of the rule. `class_weight` is "balanced", or a weight for some of the labels.
    """

    rule: str = RULE.name
    hidden: Sequence[int] | None = None
    weight_bits: int | None = None
    real: bool = False
    cells: int | None = None
    family: str = "generic"
    stored_bits: int | None = None
    like: Model | None = None
    class_weight: ClassWeight = None
    image: tuple[int, int] | None = None
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rule = find_rule(self.rule)
        object.__setattr__(self, "hidden", rule.checked_hidden(self.hidden))
        check_network((1, *(self.hidden or ()), 1))
        object.__setattr__(self, "options", rule.settings(self.options))
        for option in _RANGES:
            if (value := getattr(self, option.name)) is not None:
                object.__setattr__(self, option.name, option.checked(value))
        if self.family not in FAMILIES:
            raise HwmadError(f"family must be one of {', '.join(FAMILIES)}, not {self.family!r}")
        for name in ("cells", "like", "image"):
            if rule is not RULE and getattr(self, name) is not None:
                raise HwmadError(f"the rule {rule.name} has no option {name}: only {RULE.name} has")
        self._exclude(
            "real", "real weights have no width or circuit", "weight_bits", "cells", "like"
        )
        self._exclude("like", "the model settles that", "hidden", "weight_bits", "cells", "image")
        if self.weight_bits == 1 and (self.cells or self.options.get("fan_in")):
            raise HwmadError(
                "1-bit weights are all ±1, so cells and fan_in cannot thin them: use 2 bits, which hold 0"
            )

    def _exclude(self, name: str, reason: str, *others: str) -> None:
        for other in others:
            if getattr(self, name) and getattr(self, other) is not None:
                raise HwmadError(f"{name} and {other} cannot be given together: {reason}")
