"""The tensors of an imported graph, and the limit on their size."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from hwmad.errors import HwmadError

Tensor = NDArray[Any]

MAX_VALUES = 1 << 26
"""The most values in one tensor."""


def check_size(shape: Sequence[int], limit: int = MAX_VALUES) -> None:
    """Refuse a tensor of this `shape` if it has more than `limit` values, before it is made."""
    if math.prod(shape) > limit:
        raise HwmadError(f"a tensor of shape {list(shape)} is past the limit of {limit:,} values")
