"""Integer arithmetic that Python lacks."""


def ceil_div(whole: int, size: int) -> int:
    """How many parts of `size` it takes to hold `whole`: their quotient, rounded up."""
    return -(-whole // size)
