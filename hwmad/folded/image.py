"""What a folded core's memories hold, and the AXI4-Lite writes that put another model there."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError
from hwmad.files import digest
from hwmad.folded.folding import Folding, LayerFold, reach
from hwmad.model.file import model_id
from hwmad.model.model import Model
from hwmad.model.network import Layer

WORD_BITS = 32
ADDRESS_BITS = 4


class Register(IntEnum):
    BEGIN = 0x0
    """Write the layout's signature to start a load. It reads as that signature."""
    DATA = 0x4
    """Write the image here, word by word. Its last word is the model id."""
    COMMIT = 0x8
    """Write the CRC-32 of the signature and the image, to put the model to work."""
    MODEL_ID = 0xC
    """Reads as the id of the model at work, or 0 while there is none."""


@dataclass(frozen=True)
class Image:
    """`banks[layer][0]` hold that layer's weights and `banks[layer][1]` its biases, in columns of up to 32 bits.

    `signature` names all that a model must share with the core to be loaded into it.
    """

    signature: int
    banks: tuple[tuple[list[list[int]], ...], ...]
    model_id: int

    @classmethod
    def of(cls, model: Model, folding: Folding) -> "Image":
        layers = model.hardware.layers
        biases = [
            _clamped(layer.biases, plan) for layer, plan in zip(layers, folding.layers, strict=True)
        ]
        biases[-1] = _last_biases(layers[-1], folding)
        banks = tuple(map(_layer_banks, layers, biases, folding.layers))
        layout = [(plan.lanes, plan.parallel, plan.sum_width) for plan in folding.layers]
        signature = digest(json.dumps([compatibility(model), layout, folding.layout.scores]))
        return cls(int(signature[:8], 16), banks, short_id(model))

    @property
    def words(self) -> list[int]:
        return [
            word for layer in self.banks for memory in layer for bank in memory for word in bank
        ] + [self.model_id]


def short_id(model: Model) -> int:
    """The 32 bits of a model's id that a core shows."""
    return int(model_id(model)[:8], 16)


def bank_widths(width: int) -> list[int]:
    return [min(WORD_BITS, width - start) for start in range(0, width, WORD_BITS)]


def load_writes(model: Model, folding: Folding) -> list[tuple[int, int]]:
    """The address and the word of every write that loads `model`, in order."""
    image = Image.of(model, folding)
    words = image.words
    check = zlib.crc32(np.array([image.signature, *words], "<u4").tobytes())
    return [
        (Register.BEGIN, image.signature),
        *((Register.DATA, word) for word in words),
        (Register.COMMIT, check),
    ]


def compatibility(model: Model) -> dict[str, Any]:
    """All that two models must share to run on one folded core, in plain JSON values."""
    network, encoding = model.hardware, model.encoding
    return {
        "shape": list(network.shape),
        "weight widths": [layer.weight_bits for layer in network.layers],
        "readout": network.readout,
        "input width": encoding.width,
        "fields": digest(json.dumps([astuple(field) for field in encoding.fields], default=int))[
            :8
        ],
        "cuts": digest(json.dumps([astuple(cut) for cut in encoding.cuts], default=int))[:8],
    }


def check_compatible(model: Model, built: Mapping[str, Any]) -> None:
    """Refuse a model that differs from `built`, the `compatibility` of a core's own model."""
    hashed = {"fields": "other fields (names, widths, scales or categories)", "cuts": "other cuts"}
    differences = [
        f"its encoding has {hashed[key]}"
        if key in hashed
        else f"its {key}: {value}, but the core's: {built.get(key)}"
        for key, value in compatibility(model).items()
        if value != built.get(key)
    ]
    if differences:
        raise HwmadError(
            f"this model does not fit the core ({'; '.join(differences)}). "
            "Train it with `--like` the core's own model, or build a new core"
        )


def _clamped(biases: NDArray[np.int64], plan: LayerFold) -> NDArray[np.int64]:
    """Past the reach of its weights, a larger bias changes no sign."""
    most = reach(plan.inputs, plan.weight_bits)
    return np.clip(biases, -most - 1, most)


def _last_biases(layer: Layer, folding: Folding) -> NDArray[np.int64]:
    plan = folding.layers[-1]
    if folding.layout.scores:
        spread, limit = np.abs(layer.weights).sum(axis=1), 1 << plan.sum_width - 1
        if (layer.biases + spread >= limit).any() or (layer.biases - spread < -limit).any():
            raise HwmadError(
                f"this model's scores need more than the core's {plan.sum_width} bits: build a new core"
            )
        return layer.biases
    if folding.readout == "sign":
        return _clamped(layer.biases, plan)
    # Move the largest bias to the top of the range. A class that then falls out of it could never have won.
    return _clamped(layer.biases - layer.biases.max() + reach(plan.inputs, plan.weight_bits), plan)


def _layer_banks(
    layer: Layer, biases: NDArray[np.int64], plan: LayerFold
) -> tuple[list[list[int]], ...]:
    """The core counts matches of 1-bit weights, or else adds the weights of the inputs at +1, and doubles that.

    The rest of `w·x + b` is a constant, which is stored as the bias. Spare lanes see -1 and add nothing.
    Spare units are copies of the last, so they never win an argmax.
    """
    bipolar = plan.weight_bits == 1
    units = np.minimum(np.arange(plan.groups * plan.parallel), plan.units - 1)
    weights = np.full((len(units), plan.chunks * plan.lanes), int(bipolar))
    weights[:, : plan.inputs] = layer.weights[units] > 0 if bipolar else layer.weights[units]
    starts = (biases - (plan.inputs if bipolar else layer.weights.sum(axis=1)))[units]
    rows = (
        weights.reshape(plan.groups, plan.parallel, plan.chunks, plan.lanes)
        .swapaxes(1, 2)
        .reshape(plan.clocks, -1)
    )
    return _banks(rows, plan.weight_bits), _banks(starts.reshape(plan.groups, -1), plan.sum_width)


def _banks(rows: NDArray[np.int64], width: int) -> list[list[int]]:
    """Each row's values side by side from bit 0, cut into columns of 32 bits."""
    bits = np.stack(
        [(rows >> place & 1).astype(np.uint8) for place in range(width)], axis=-1
    ).reshape(len(rows), -1)
    padded = np.pad(bits, ((0, 0), (0, -bits.shape[1] % WORD_BITS)))
    columns: list[list[int]] = np.packbits(padded, axis=1, bitorder="little").view("<u4").T.tolist()
    return columns
