"""Check facts about sums of wires, from the gates' truth tables alone.

This is the arithmetic half of the certificate's check, and the proof trusts it. It knows nothing of
models. `hwmad.circuit.certificate` says which facts must hold, and `hwmad.logic.facts` has a worked
example.

Each check may consider values of the wires that no input can produce. That can make it refuse a
true fact, but never accept a false one.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from math import gcd

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.logic.facts import Gate, Sign, Step, Steps
from hwmad.logic.forms import Form, Terms
from hwmad.logic.gates import cone
from hwmad.logic.literals import FALSE, TRUE, is_inverted, literal_of, negate, wire_of
from hwmad.logic.nets import wires_of
from hwmad.logic.tables import as_variables, compose, packed, rows, variables

_MOST_ENUMERATED = 20
"""The most wires whose every combination of values is tried."""
_RELATED_WITHIN = 3
"""How many gates back to look, to see whether one of a step's wires is a function of the others."""
_OVERFLOW = 1 << 62
"""Sums are enumerated in 64-bit integers, so they must stay below this."""


class CertificateError(Exception):
    """A fact does not hold, so the circuit is not shown to be right. The planner is at fault."""


def require(holds: bool, otherwise: str) -> None:
    """Raise CertificateError with the message `otherwise`, unless a condition `holds`."""
    if not holds:
        raise CertificateError(otherwise)


def checked_quotient(form: Form, divisor: int) -> Form:
    """The `form` divided by `divisor`, which must be positive and divide every coefficient.

    Only then is the remainder a constant, and the quotient of the same sign as the form.
    """
    require(
        divisor > 0 and form.divisor() % divisor == 0, "a divisor leaves a remainder that varies"
    )
    return form.divided(divisor)


class SumChecker:
    """Checks facts about the wires of some `gates`, which must have no loop."""

    def __init__(self, gates: Sequence[Gate]) -> None:
        self._gates = gates
        # Many units share a counter, and with it a step, which is then checked only once.
        self._equalities: dict[Step, bool] = {}

    def check_sign(self, form: Form, claim: Sign) -> None:
        """Require that the literal of the `claim` is 1 exactly when `form` is at least 0."""
        # Neither of these moves, nor any step that is accepted, changes what is being claimed.
        literal = negate(claim.literal, claim.inverted)
        form = checked_quotient(form.complement() if claim.inverted else form, claim.divisor)
        self._rewrite(form, claim.steps, exact=False)

        # Split what is left into the term of the literal's own wire, and the rest.
        coefficient = form.coefficients.pop(wire_of(literal), 0)
        rest_low, rest_high = form.bounds()
        if is_inverted(literal):
            term_if_false, term_if_true = coefficient, 0
        else:
            term_if_false, term_if_true = 0, coefficient

        # Whatever the rest may be, each value that the literal can take must settle the sign.
        if literal != FALSE:
            require(rest_low + term_if_true >= 0, "a sum may be negative while its sign is 1")
        if literal != TRUE:
            require(rest_high + term_if_false < 0, "a sum may reach 0 while its sign is 0")

    def computes(self, literal: int, table: int, operands: Sequence[int]) -> bool:
        """Whether `literal` always equals the function `table` of the literals `operands`."""
        known = self._enumerate(operands)
        inputs = len(known)
        actual = cone(self._gates, literal, known, inputs)
        operand_tables = tuple(cone(self._gates, bit, known, inputs) for bit in operands)
        return actual == compose(table, operand_tables, inputs)

    def tables_over(self, wires: Sequence[int]) -> Callable[[int], int]:
        """A function that gives a literal's truth table, with these `wires` as its inputs.

        It raises LookupError for a literal that depends on anything else.
        """
        require(len(wires) <= _MOST_ENUMERATED, "a table has too many inputs to enumerate")
        known = as_variables(wires)
        return lambda literal: cone(self._gates, literal, known, len(wires))

    def values(
        self, literal: int, known: Mapping[int, NDArray[np.bool_]], cases: int
    ) -> NDArray[np.uint8]:
        """The value of a `literal` in some `cases`, from those of the `known` wires.

        It is a LookupError if the literal depends on anything else.
        """
        # The cases are taken as the first rows of a truth table.
        inputs = cases.bit_length()
        tables = {wire: packed(values) for wire, values in known.items()}
        return rows(cone(self._gates, literal, tables, inputs), inputs)[:cases]

    def is_equality(self, step: Step) -> bool:
        """Whether the two sides of a `step` are shown to be equal on every input."""
        if step not in self._equalities:
            if step.because:
                self._equalities[step] = self._follows_from_its_reasons(step)
            else:
                self._equalities[step] = np.array_equal(*self._sides(step))
        return self._equalities[step]

    def _follows_from_its_reasons(self, step: Step) -> bool:
        """Whether a step that is too large to enumerate follows from the equalities it cites.

        Those need not cancel the difference between its sides, since an adder may drop carries out
        of its top. It is enough that they show the difference to be a multiple of some number,
        while its bounds leave room for no multiple but 0.
        """
        difference = Form.of(step.old)
        difference.add(step.new, -1)
        low, high = difference.bounds()

        self._rewrite(difference, step.because, exact=True)
        modulus = gcd(difference.divisor(), difference.constant)
        has_cancelled = modulus == 0
        return has_cancelled or (-modulus < low and high < modulus)

    def _rewrite(self, form: Form, steps: Steps, *, exact: bool) -> None:
        """Apply the steps to the form in place. They must keep its sign or, if `exact`, its value.

        The old side is simply subtracted, so it does not matter whether the form has those terms.
        """
        for step, factor in steps:
            form.add(step.old, -factor)
            if not self.is_equality(step):
                may_be_inexact = not exact and not step.because
                require(
                    may_be_inexact and self._keeps_sign(form, step, factor), "a step changes a sum"
                )
            form.add(step.new, factor)

    def _keeps_sign(self, rest: Form, step: Step, factor: int) -> bool:
        """Whether `rest + factor * side` is at least 0 for both sides of the step, or for neither.

        The rest can only be `low + k * stride`, with k from 0 to `most_strides`. Each value of a
        side has a least k that brings the sum to 0 or above. In every row of the step's truth
        table, the two sides must have the same one.
        """
        low, high = rest.bounds()
        stride = rest.divisor() or 1
        most_strides = (high - low) // stride

        def least_strides(side: int) -> int:
            shortfall = -(low + factor * side)
            # All values up to 0 mean "always", and all above `most_strides` mean "never".
            return min(max(ceil_div(shortfall, stride), 0), most_strides + 1)

        old_values, new_values = self._sides(step)
        pairs = set(zip(old_values.tolist(), new_values.tolist(), strict=True))
        return all(least_strides(old) == least_strides(new) for old, new in pairs)

    def _sides(self, step: Step) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The value of the old side and of the new, for every value of the old side's wires.

        It is a LookupError if the new side depends on anything else.
        """
        known = self._enumerate([literal for _, literal in step.old])
        inputs = len(known)

        def values(terms: Terms) -> NDArray[np.int64]:
            tables = tuple(
                (coefficient, cone(self._gates, literal, known, inputs))
                for coefficient, literal in terms
            )
            return _sum_of_tables(tables, inputs)

        return values(step.old), values(step.new)

    def _enumerate(self, literals: Sequence[int]) -> dict[int, int]:
        """A truth table for each wire of the literals, whose rows cover every case that can occur.

        Each wire gets an input of its own, unless it is plainly a function of the wires before it.
        Then it gets that function, which rules out some cases that cannot occur.
        """
        wires = sorted(wires_of(literals))
        require(len(wires) <= _MOST_ENUMERATED, "a step has too many inputs to enumerate")

        known: dict[int, int] = {}
        for wire, table in zip(wires, variables(len(wires)), strict=True):
            with suppress(LookupError):
                table = cone(self._gates, literal_of(wire), known, len(wires), _RELATED_WITHIN)
            known[wire] = table
        return known


@lru_cache(maxsize=1 << 12)
def _sum_of_tables(terms: tuple[tuple[int, int], ...], inputs: int) -> NDArray[np.int64]:
    """The value in each row of a sum of (coefficient, truth table) terms."""
    largest = sum(abs(coefficient) for coefficient, _ in terms)
    require(largest < _OVERFLOW, "a step's numbers are too large")

    total = np.zeros(1 << inputs, dtype=np.int64)
    for coefficient, table in terms:
        total += coefficient * rows(table, inputs).astype(np.int64)
    return total
