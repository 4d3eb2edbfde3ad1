"""Evaluate gates and sums in plain Python integers, with none of the planner's own arithmetic."""

import random

import pytest

from hwmad.targets import find_target

FABRICS = {name: find_target(name).fabric for name in ("generic", "ice40", "ecp5", "xc7")}

every_fabric = pytest.mark.parametrize("fabric", FABRICS.values(), ids=list(FABRICS))


def input_literals(count):
    return [2 * wire for wire in range(1, count + 1)]


def random_literals(generator, count):
    """A literal of each input, inverted at random."""
    return [literal + generator.randrange(2) for literal in input_literals(count)]


def random_columns(generator, heights):
    """Columns of these heights, in which every bit is an input of its own."""
    literals = iter(random_literals(generator, sum(heights)))
    return [[next(literals) for _ in range(height)] for height in heights]


def bits_of(word, width):
    return [(word >> place) & 1 for place in range(width)]


def wire_values(gates, word):
    """The value of every wire for one input word."""
    values = [0, *bits_of(word, gates.input_width)]
    for sources, table in gates.gates[len(values) :]:
        row = sum(values[source] << place for place, source in enumerate(sources))
        values.append((table >> row) & 1)
    return values


def cases(gates, most=256):
    """The wires' values for every input word or, if there are over `most`, for a sample.

    The sample goes from all zeros to all ones, so that it has extreme sums as well as usual ones.
    """
    width = gates.input_width
    if 2**width <= most:
        words = range(2**width)
    else:
        generator = random.Random(0)
        densities = [index / (most - 1) for index in range(most)]
        words = [
            sum((generator.random() < density) << place for place in range(width))
            for density in densities
        ]
    return [wire_values(gates, word) for word in words]


def value_of(literal, values):
    wire, inverted = divmod(literal, 2)
    return 1 - values[wire] if inverted else values[wire]


def sum_of(terms, values):
    return sum(coefficient * value_of(literal, values) for coefficient, literal in terms)


def number_of(bits, values):
    """The unsigned number that some literals spell, lowest bit first."""
    return sum(value_of(bit, values) << place for place, bit in enumerate(bits))


def sum_of_columns(columns, values):
    return sum(
        value_of(bit, values) << place for place, column in enumerate(columns) for bit in column
    )
