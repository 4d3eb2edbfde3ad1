"""What a folded core's memories hold, and the AXI4-Lite writes that put another model there.

Here an *image* is the contents of the RAMs, as in "firmware image". It is not a picture. A memory
can be wider than the bus, so it is cut into *banks*: columns that are up to 32 bits wide.
"""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hwmad.errors import HwmadError
from hwmad.files import digest
from hwmad.folded.folding import Folding, LayerFold, largest_dot_product
from hwmad.model.file import model_id
from hwmad.model.layer import Layer
from hwmad.model.model import Model

WORD_BITS = 32
ADDRESS_BITS = 4
_WORD_HEX_DIGITS = WORD_BITS // 4
_LITTLE_ENDIAN_WORD = "<u4"

# What to say of each part of `compatibility` that is a digest, whose value would mean nothing.
_DIGEST_DIFFERENCES = {
    "fields": "its encoding has other fields (names, widths, scales, categories or positions)",
    "cuts": "its encoding has other cuts",
}

Bank = list[int]
"""The words of one bank, by address."""


class Register(IntEnum):
    """The addresses of the loader's registers."""

    BEGIN = 0x0
    """Write the image's signature here to start a load. It reads as the core's signature."""
    DATA = 0x4
    """Write the image here, word by word. Its last word is the model id."""
    COMMIT = 0x8
    """Write the CRC-32 of the signature and the image here, to put the model to work."""
    MODEL_ID = 0xC
    """Reads as the id of the model at work, or as 0 while there is none."""


class LayerBanks(NamedTuple):
    """The banks of a layer's memory of `weights`, and those of its memory of `biases`."""

    weights: list[Bank]
    biases: list[Bank]


@dataclass(frozen=True, kw_only=True)
class RamImage:
    """The contents of a folded core's RAMs for one model.

    Attributes
    ----------
    signature
        A 32-bit digest of all that the model and its folding must share with a core. A core
        refuses an image that has another signature.
    banks
        The contents of each layer's memories.
    model_id
        The model's `short_id`.
    """

    signature: int
    banks: tuple[LayerBanks, ...]
    model_id: int

    @classmethod
    def of(cls, model: Model, folding: Folding) -> Self:
        """The image of `model` for a core with this `folding`."""
        *hidden, last = model.hardware.layers
        banks = [
            _layer_banks(layer, _clamped(layer.biases, fold), fold)
            for layer, fold in zip(hidden, folding.layers[:-1], strict=True)
        ]
        banks.append(_layer_banks(last, _last_biases(last, folding), folding.layers[-1]))

        layout = [(fold.lanes, fold.parallel, fold.sum_width) for fold in folding.layers]
        description = json.dumps([compatibility(model), layout, folding.layout.scores])
        signature = _first_word(digest(description))
        return cls(signature=signature, banks=tuple(banks), model_id=short_id(model))

    @property
    def words(self) -> list[int]:
        """The words to write to `Register.DATA`: bank after bank, and last the model id."""
        words = []
        for layer in self.banks:
            for bank in layer.weights + layer.biases:
                words += bank
        return [*words, self.model_id]


def short_id(model: Model) -> int:
    """The first 32 bits of the id of `model`, which are those that a core shows."""
    return _first_word(model_id(model))


def bank_widths(width: int) -> list[int]:
    """The width of each bank of a memory that is `width` bits wide."""
    return [min(WORD_BITS, width - start) for start in range(0, width, WORD_BITS)]


def load_writes(model: Model, folding: Folding) -> list[tuple[int, int]]:
    """The address and the word of each write that loads `model` into a core with this `folding`."""
    image = RamImage.of(model, folding)
    words = image.words
    checked_bytes = np.array([image.signature, *words], _LITTLE_ENDIAN_WORD).tobytes()
    return [
        (Register.BEGIN, image.signature),
        *((Register.DATA, word) for word in words),
        (Register.COMMIT, zlib.crc32(checked_bytes)),
    ]


def compatibility(model: Model) -> dict[str, Any]:
    """All that another model must share with `model` to run on its folded core, as JSON values."""
    network = model.hardware
    encoding = model.encoding
    return {
        "shape": list(network.shape),
        "weight widths": [layer.weight_bits for layer in network.layers],
        "readout": network.readout,
        "input width": encoding.width,
        "fields": _short_digest(encoding.field_records),
        "cuts": _short_digest([*map(astuple, encoding.cuts), *encoding.sums]),
    }


def check_compatible(model: Model, built: Mapping[str, Any]) -> None:
    """Refuse `model` if it differs from `built`, the `compatibility` of a core's own model."""
    differences = []
    for key, value in compatibility(model).items():
        if value == built.get(key):
            continue
        if key in _DIGEST_DIFFERENCES:
            differences.append(_DIGEST_DIFFERENCES[key])
        else:
            differences.append(f"its {key}: {value}, but the core's: {built.get(key)}")

    if differences:
        raise HwmadError(
            f"this model does not fit the core ({'; '.join(differences)}). "
            "Train it with `--like` the core's own model, or build a new core"
        )


def _first_word(hex_digest: str) -> int:
    return int(hex_digest[:_WORD_HEX_DIGITS], 16)


def _short_digest(records: Iterable[tuple[Any, ...]]) -> str:
    """A digest of some tuples, which may hold NumPy's integers."""
    text = json.dumps(list(records), default=int)
    return digest(text)[:_WORD_HEX_DIGITS]


def _clamped(biases: NDArray[np.int64], fold: LayerFold) -> NDArray[np.int64]:
    """Limit the biases to what a sum can hold. One that outweighs every `w·x` still does."""
    largest = largest_dot_product(fold.inputs, fold.weight_bits)
    return np.clip(biases, -largest - 1, largest)


def _last_biases(layer: Layer, folding: Folding) -> NDArray[np.int64]:
    """Biases for the last layer that fit its sums, and that give the same output word."""
    fold = folding.layers[-1]
    if folding.layout.scores:
        _check_scores_fit(layer, fold.sum_width)
        return layer.biases
    if folding.readout == "sign":
        return _clamped(layer.biases, fold)

    # An argmax depends only on the differences, so move the largest bias to the top of the range.
    # A class whose bias then falls below the range could never have won.
    top = largest_dot_product(fold.inputs, fold.weight_bits)
    return _clamped(layer.biases - layer.biases.max() + top, fold)


def _check_scores_fit(layer: Layer, width: int) -> None:
    highest = (layer.biases + layer.reach).max()
    lowest = (layer.biases - layer.reach).min()
    limit = 1 << (width - 1)
    if highest >= limit or lowest < -limit:
        raise HwmadError(
            f"this model's scores need more than the core's {width} bits: build a new core"
        )


def _layer_banks(layer: Layer, biases: NDArray[np.int64], fold: LayerFold) -> LayerBanks:
    """Lay out a layer's weights and biases in the order in which its engine reads them.

    The engine does not compute `w·x` itself, but something that differs from it by a constant:

        1-bit weights:  w·x = 2 * (the weights that equal their input) - (the number of inputs)
        wider weights:  w·x = 2 * (the sum of the weights at +1 inputs) - (the sum of all weights)

    So that constant is subtracted from the stored bias.
    """
    # A spare lane sees the input -1. Its weight is chosen so that it adds nothing.
    if fold.weight_bits == 1:
        stored_weights = (layer.weights > 0).astype(np.int64)
        stored_biases = biases - fold.inputs
        spare_weight = 1
    else:
        stored_weights = layer.weights
        stored_biases = biases - layer.weights.sum(axis=1)
        spare_weight = 0

    # Spare units are copies of the last unit, so they never win an argmax.
    units = np.minimum(np.arange(fold.padded_units), fold.units - 1)
    padded = np.full((fold.padded_units, fold.padded_inputs), spare_weight)
    padded[:, : fold.inputs] = stored_weights[units]

    # The word at address `group * chunks + chunk` has that chunk's weights for the whole group.
    by_unit = padded.reshape(fold.groups, fold.parallel, fold.chunks, fold.lanes)
    weight_rows = by_unit.swapaxes(1, 2).reshape(fold.clocks, -1)
    bias_rows = stored_biases[units].reshape(fold.groups, -1)
    return LayerBanks(
        weights=_banks(weight_rows, fold.weight_bits), biases=_banks(bias_rows, fold.sum_width)
    )


def _banks(rows: NDArray[np.int64], width: int) -> list[Bank]:
    """Pack each row's values of `width` bits side by side from bit 0, and cut that into banks."""
    bit_planes = [((rows >> place) & 1).astype(np.uint8) for place in range(width)]
    bits = np.stack(bit_planes, axis=-1).reshape(len(rows), -1)

    spare_bits = -bits.shape[1] % WORD_BITS
    padded = np.pad(bits, ((0, 0), (0, spare_bits)))
    words = np.packbits(padded, axis=1, bitorder="little").view(_LITTLE_ENDIAN_WORD)
    banks: list[Bank] = words.T.tolist()
    return banks
