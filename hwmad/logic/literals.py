"""Literals: a wire, or its complement, as one integer.

As in an and-inverter graph, a literal is `2 * wire + inverted`, and wire 0 is the constant 0. Large
circuits have millions of them, so they stay plain integers, and the hottest loops spell these
functions out.
"""

FALSE = 0
TRUE = 1


def literal_of(wire: int, inverted: int = 0) -> int:
    """The literal of a wire or, if `inverted` is 1, of its complement."""
    return 2 * wire + inverted


def wire_of(literal: int) -> int:
    """The wire that a literal reads."""
    return literal >> 1


def is_inverted(literal: int) -> int:
    """1 if the literal is the complement of its wire, and otherwise 0."""
    return literal & 1


def negate(literal: int, when: int = 1) -> int:
    """The complement of a literal if `when` is 1, and the literal itself if it is 0."""
    return literal ^ when


def is_constant(literal: int) -> bool:
    """Whether the literal is FALSE or TRUE."""
    return literal <= TRUE
