"""The .npz exchange form of a network: the arrays `w0, b0, w1, b1, ...` and `readout`."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.data.limits import MAX_WEIGHTS
from hwmad.data.opening import read_arrays
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.model.layer import MAX_BIAS, Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.wording import listed


def read_exchange(path: PathLike) -> Model:
    """The network in the .npz file at `path`, as a model whose inputs are single bits.

    It is a real model if any weight or bias has a fraction.
    """
    arrays = read_arrays(path, MAX_WEIGHTS)
    weight_arrays = [name for name in arrays if re.fullmatch(r"w\d+", name)]
    bias_arrays = [name for name in arrays if re.fullmatch(r"b\d+", name)]
    depth = max(1, len(weight_arrays), len(bias_arrays))

    wanted = [f"{kind}{index}" for index in range(depth) for kind in "wb"] + ["readout"]
    if absent := [name for name in wanted if name not in arrays]:
        raise HwmadError(
            f"{path} lacks {listed(absent)}: a network is saved as w0, b0, w1, b1, ... and readout"
        )

    try:
        numbers = [_numbers(name, arrays[name]) for name in wanted[:-1]]
        # Whole numbers may come as floats, as frameworks keep them. Nothing is rounded.
        if all((array == np.floor(array)).all() for array in numbers):
            numbers = [array.astype(np.int64) for array in numbers]
        layers = tuple(map(Layer, numbers[::2], numbers[1::2]))
        # This should be one string. Of a longer array, two items are enough for the refusal.
        readout: Any = "".join(arrays["readout"].ravel()[:2].astype(str))
        return Model.of_network(Network(layers, readout))
    except ValueError as error:
        raise HwmadError(f"{path} is not a valid network: {error}") from error


def _numbers(name: str, values: NDArray[Any]) -> NDArray[np.float64]:
    """The `values` as doubles, which hold every allowed integer exactly."""
    if values.dtype.kind not in "iuf" or np.isnan(values).any():
        raise HwmadError(f"{name} must hold numbers")
    if values.size and max(float(values.max()), -float(values.min())) > MAX_BIAS:
        raise HwmadError(f"{name} has values past ±{MAX_BIAS}: scale the layer down")
    return values.astype(np.float64)
