"""The operators that QONNX and FINN add to ONNX, in NumPy, since ONNX Runtime lacks them.

Each function takes the node's attributes, and then its inputs in order.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hwmad.model.onnx.tensors import Tensor, check_size

Attributes = dict[str, Any]


def _bipolar(x: Tensor) -> Tensor:
    return np.where(x >= 0, 1, -1).astype(x.dtype)


def _bipolar_quant(_: Attributes, x: Tensor, scale: Tensor) -> Any:
    """+scale where x is at least 0, and -scale elsewhere."""
    check_size(np.broadcast_shapes(x.shape, scale.shape))
    return _bipolar(x) * scale


def _by_magnitude(rounding: Callable[[Tensor], Tensor], x: Tensor) -> Any:
    return np.sign(x) * rounding(np.abs(x))


# In these names, "up" is away from zero and "down" is toward it.
_ROUNDINGS: dict[bytes, Callable[[Tensor], Tensor]] = {
    b"ROUND": np.round,
    b"HALF_EVEN": np.round,
    b"CEIL": np.ceil,
    b"FLOOR": np.floor,
    b"DOWN": np.trunc,
    b"UP": partial(_by_magnitude, np.ceil),
    b"HALF_UP": partial(_by_magnitude, lambda x: np.floor(x + 0.5)),
    b"HALF_DOWN": partial(_by_magnitude, lambda x: np.ceil(x - 0.5)),
}


def _quant(attributes: Attributes, x: Tensor, scale: Tensor, zero: Tensor, width: Tensor) -> Any:
    """Round x to an integer of `width` bits, with this scale and zero point, and scale it back."""
    check_size(np.broadcast_shapes(x.shape, scale.shape, zero.shape))
    signed = attributes.get("signed", 1)
    bits = float(width.item())
    steps = x / scale + zero
    if signed and bits == 1:
        return (_bipolar(steps) - zero) * scale

    # A narrow range lacks one code: the lowest if it is signed, and otherwise the highest.
    lacking = attributes.get("narrow", 0)
    if signed:
        low = -(2 ** (bits - 1)) + lacking
        high = 2 ** (bits - 1) - 1
    else:
        low = 0
        high = 2**bits - 1 - lacking
    rounding = _ROUNDINGS[attributes.get("rounding_mode", b"ROUND").upper()]
    return (rounding(np.clip(steps, low, high)) - zero) * scale


def _multi_threshold(attributes: Attributes, x: Tensor, thresholds: Tensor) -> Any:
    """Count how many of its channel's thresholds each value reaches, then scale and shift that."""
    # QONNX takes the axis from the layout whatever the rank, and with no layout goes by the rank.
    layout = attributes.get("data_layout") or (b"NWC" if x.ndim == 3 else b"NC")
    channel_axis = min(layout.index(b"C"), x.ndim - 1)

    # The thresholds have the shape (channels, steps), so x is given the shape (..., channels, 1).
    values = x.swapaxes(channel_axis, -1)[..., None]
    check_size(np.broadcast_shapes(values.shape, thresholds.shape))
    reached = (values >= thresholds).sum(axis=-1).swapaxes(channel_axis, -1)
    return attributes.get("out_scale", 1.0) * reached + attributes.get("out_bias", 0.0)


def _xnor_popcount(_: Attributes, x: Tensor, weights: Tensor) -> Any:
    """Count the places where the bits of x and of each column of the weights are equal."""
    check_size((*x.shape[:-1], *weights.shape[:-2], weights.shape[-1]))
    return x @ weights + (1 - x) @ (1 - weights)


QONNX_OPERATORS: dict[str, Callable[..., Any]] = {
    "BipolarQuant": _bipolar_quant,
    "Quant": _quant,
    "IntQuant": _quant,
    "MultiThreshold": _multi_threshold,
    "XnorPopcountMatMul": _xnor_popcount,
}
