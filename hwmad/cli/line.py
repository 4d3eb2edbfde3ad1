"""The straight line that a small analog model draws, in the names and units of its columns."""

import math

from hwmad.data.encoding import Cut, Field
from hwmad.model.analog import Reading, missing_cuts
from hwmad.model.model import Model

_MOST_INPUTS = 12
_MOST_UNITS = 6
_DIGITS = 3


def line_lines(model: Model) -> list[str]:
    """The summary's lines for the real network of `model`, if that is one small analog layer."""
    real = model.real
    if not (real and model.analog and model.classes) or len(real.layers) > 1:
        return []
    if len(model.analog) > _MOST_INPUTS or real.shape[-1] > _MOST_UNITS:
        return []

    layer = real.layers[0]
    sums = [
        _sum_text(model, weights, bias)
        for weights, bias in zip(layer.weights.tolist(), layer.biases.tolist(), strict=True)
    ]
    if real.readout == "sign":
        lines = [f"{model.classes[1]} if {sums[0]} >= 0, else {model.classes[0]}"]
    else:
        lines = ["the class with the largest sum wins"]
        lines += [f"{name}: {text}" for name, text in zip(model.classes, sums, strict=True)]
    if missing_cuts(model.encoding.fields, model.analog):
        lines.append("A missing number counts as 0.")
    if model.integer:
        lines.append("The core has these weights rounded.")
    return [f"Line:     {lines[0]}", *(" " * 10 + line for line in lines[1:])]


def _sum_text(model: Model, weights: list[float], bias: float) -> str:
    """A unit's sum on the columns' values, in which a test in brackets is 1 or 0."""
    fields = model.encoding.fields
    names = []
    factors = []
    largest_term = 1.0
    for each, weight in zip(model.analog, weights, strict=True):
        field = fields[each.field]
        if isinstance(each, Reading):
            names.append(field.name)
            factors.append(math.ldexp(weight, -field.exponent - each.shift))
            largest_term = max(largest_term, abs(weight) * 2 ** (field.width - each.shift))
            if field.exponent or each.shift:
                bias -= weight / 2  # A code is rounded down, by a half on average.
        else:
            names.append(f"[{_test_text(field, each)}]")
            factors.append(2 * weight)
            bias -= weight
    for reading, (cut, value) in missing_cuts(fields, model.analog).items():
        factors[cut] += weights[reading] * value

    # Large terms cancel where a column has a large offset, so they need more digits.
    digits = min(17, _DIGITS + math.ceil(math.log10(largest_term)))
    terms = [(factor, f"*{name}") for factor, name in zip(factors, names, strict=True) if factor]
    text = " ".join(
        f"{'-' if factor < 0 else '+'} {abs(factor):.{digits}g}{name}"
        for factor, name in [*terms, (bias, "")]
    )
    return text[2:] if text.startswith("+") else f"-{text[2:]}"


def _test_text(field: Field, cut: Cut) -> str:
    if cut.code == field.missing:
        return f"{field.name} is missing"
    if field.categories and cut.code < len(field.categories):
        return f"{field.name} = {field.categories[cut.code]}"
    return f"{field.name} {cut.test} {math.ldexp(cut.code, field.exponent):g}"
