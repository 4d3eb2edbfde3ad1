"""A rule and its options as plain data.

Nothing heavy is imported here, so that the command line can list the rules and still start quickly.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hwmad.errors import HwmadError

if TYPE_CHECKING:
    from hwmad.learning.rules.task import Learned, Task

MAX_UNITS = 1 << 14
ANY_DEPTH = range(17)
"""From no hidden layer to 16."""


@dataclass(frozen=True)
class Option:
    """An option of a rule: a choice among words, or a number within a range.

    Attributes
    ----------
    name
        The keyword in Python. On the command line it has hyphens for underscores.
    kind
        The type of the value.
    default
        The value when none is given. None leaves it to the rule.
    help
        The text for `--help`. Rules whose option has the same name and text share one entry there.
    choices
        The words allowed, if the option is a choice.
    low, high
        The least and the greatest value allowed, if it is a number.
    needs
        If this option applies only under some values of another: that option's name, then those
        values.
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
        """`value` in this option's type, if it is allowed. A number may come as text."""
        if self.choices:
            if value not in self.choices:
                raise HwmadError(
                    f"{self.name} must be one of {', '.join(self.choices)}, not {value!r}"
                )
            return str(value)

        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan  # It lies in no range, so it is refused below.
        in_range = self.low <= number <= self.high
        if not in_range or (self.kind is int and not number.is_integer()):
            what = "a whole number" if self.kind is int else "a number"
            raise HwmadError(
                f"{self.name} must be {what} from {self.low:g} to {self.high:g}, not {value!r}"
            )
        return self.kind(number)


@dataclass(frozen=True)
class Rule:
    """A learning rule.

    Attributes
    ----------
    name
        The value of `--rule`.
    module
        The module whose `learn(task, **options)` runs the rule. It is imported at first use. The
        default rule has none: it learns from fields, not signals, so `learning/fit.py` calls it.
    summary
        What the rule is, in a sentence.
    options
        The options that it takes.
    depths
        The numbers of hidden layers that may be asked for.
    why_not_analog
        Why it cannot be told to read the fields' values, or None if it can.
    """

    name: str
    module: str | None
    summary: str
    options: tuple[Option, ...] = ()
    depths: range = ANY_DEPTH
    why_not_analog: str | None = None

    def check_analog(self) -> None:
        """Refuse analog inputs, if this rule cannot take them."""
        if self.why_not_analog:
            raise HwmadError(
                f"the rule {self.name} has no option analog, since {self.why_not_analog}: "
                "leave it out, or use a rule such as perceptron or lms"
            )

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every option's value: the one in `given`, checked, or else the default.

        None in `given` counts as not given. An option that does not apply comes out as None.
        """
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
            if not option.needs:
                continue
            other, *allowed = option.needs
            if settings[other] in allowed:
                continue
            if name in given:
                raise HwmadError(
                    f"the rule {self.name} has {name} only when {other} is {' or '.join(allowed)}"
                )
            settings[name] = None
        return settings

    def checked_hidden(self, hidden: Sequence[int] | None) -> tuple[int, ...] | None:
        """The layer sizes `hidden` as a tuple, if this rule allows them. None stays None."""
        if hidden is None:
            return None
        if len(hidden) not in self.depths:
            given = "1 hidden size was" if len(hidden) == 1 else f"{len(hidden)} hidden sizes were"
            raise HwmadError(
                f"{given} given, but the rule {self.name} takes {self._depths_in_words()}"
            )
        if not all(int(units) == units and 1 <= units <= MAX_UNITS for units in hidden):
            raise HwmadError(
                f"a hidden layer has 1 to {MAX_UNITS} units, not {', '.join(map(str, hidden))}"
            )
        return tuple(map(int, hidden))

    def _depths_in_words(self) -> str:
        fewest, most = self.depths[0], self.depths[-1]
        if most == 0:
            return "no hidden size"
        if most == 1:
            return "one hidden size"
        return f"{fewest} to {most} of them"

    def learn(self, task: "Task", **options: Any) -> "Learned":
        """Check the hidden sizes of `task` and the `options`, and then run the rule."""
        if task.analog:
            self.check_analog()
        task = replace(task, hidden=self.checked_hidden(task.hidden))
        settings = self.settings(options)
        if self.module is None:
            raise ValueError(f"{self.name} learns from fields, not signals: use hwmad.train")
        learned: Learned = import_module(self.module).learn(task, **settings)
        return learned
