"""Integer arithmetic that Python lacks."""


def ceil_div(whole: int, size: int) -> int:
    """How many parts of `size` it takes to hold `whole`: their quotient, rounded up."""
    return -(-whole // size)


def signed_width(lowest: int, highest: int) -> int:
    """The bits that two's complement needs for every integer from `lowest` to `highest`."""
    # A negative number n takes as many bits as -n - 1 does.
    return max(highest, -lowest - 1).bit_length() + 1
