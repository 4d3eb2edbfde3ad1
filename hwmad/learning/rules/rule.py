"""A rule and its options as plain data. Nothing heavy is imported here, so the command line can list them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hwmad.errors import HwmadError

if TYPE_CHECKING:
    from hwmad.learning.rules.task import Learned, Task

MAX_UNITS = 1 << 14


@dataclass(frozen=True)
class Option:
    """One of `choices`, or else a number of type `kind` from `low` to `high`.

    A default of None leaves the value to the rule. `needs` names another option, then the values of it under
    which this one means anything.
    """

    name: str
    kind: type[int] | type[float] | type[str]
    default: int | float | str | None
    help: str
    choices: tuple[str, ...] = ()
    low: float = 0
    high: float = 1e9
    needs: tuple[str, ...] = ()

    def checked(self, value: Any) -> int | float | str:
        """The value in this option's type. Numbers may come as text."""
        if self.choices:
            if value not in self.choices:
                raise HwmadError(
                    f"{self.name} must be one of {', '.join(self.choices)}, not {value!r}"
                )
            return str(value)
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not self.low <= number <= self.high or (self.kind is int and not number.is_integer()):
            what = "a whole number" if self.kind is int else "a number"
            raise HwmadError(
                f"{self.name} must be {what} from {self.low:g} to {self.high:g}, not {value!r}"
            )
        return self.kind(number)


@dataclass(frozen=True)
class Rule:
    """`module` has a function `learn(task, **options) -> Learned`, and is imported at first use.
    The default rule has none: it learns from fields, not signals, so `learning/fit.py` calls it.

    `depths` holds the numbers of hidden layers that may be asked for.
    """

    name: str
    module: str | None
    summary: str
    options: tuple[Option, ...] = ()
    depths: range = range(17)

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every option's value: the given one, checked, or else the default. None is for one not given or not used."""
        known = {option.name: option for option in self.options}
        given = {name: value for name, value in given.items() if value is not None}
        for name in given:
            if name not in known:
                others = f"Its options are {', '.join(known)}" if known else "It has none"
                raise HwmadError(f"the rule {self.name} has no option {name}. {others}")
        settings = {
            name: option.checked(given[name]) if name in given else option.default
            for name, option in known.items()
        }
        for name, option in known.items():
            if option.needs and settings[option.needs[0]] not in option.needs[1:]:
                if name in given:
                    when = f"{option.needs[0]} is {' or '.join(option.needs[1:])}"
                    raise HwmadError(f"the rule {self.name} has {name} only when {when}")
                settings[name] = None
        return settings

    def checked_hidden(self, hidden: Sequence[int] | None) -> tuple[int, ...] | None:
        if hidden is None:
            return None
        if len(hidden) not in self.depths:
            low, high = self.depths[0], self.depths[-1]
            allowed = (
                "no hidden size"
                if high == 0
                else "one hidden size"
                if high == 1
                else f"{low} to {high} of them"
            )
            raise HwmadError(
                f"{len(hidden)} hidden sizes were given, but the rule {self.name} takes {allowed}"
            )
        if not all(int(units) == units and 1 <= units <= MAX_UNITS for units in hidden):
            raise HwmadError(
                f"a hidden layer has 1 to {MAX_UNITS} units, not {', '.join(map(str, hidden))}"
            )
        return tuple(map(int, hidden))

    def learn(self, task: "Task", **options: Any) -> "Learned":
        task, settings = (
            replace(task, hidden=self.checked_hidden(task.hidden)),
            self.settings(options),
        )
        if self.module is None:
            raise ValueError(f"{self.name} does not learn from bare signals")
        learned: Learned = import_module(self.module).learn(task, **settings)
        return learned
