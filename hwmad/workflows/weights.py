"""The AXI4-Lite writes that load a model into a folded core."""

from dataclasses import dataclass

from hwmad.export.manifest import read_manifest
from hwmad.export.reloading import folding_of
from hwmad.files import PathLike
from hwmad.folded.image import load_writes, short_id
from hwmad.model.file import ModelSource, as_model


@dataclass(frozen=True)
class Weights:
    """Each write is an address and a 32-bit word. After the last, the core's MODEL_ID register reads `model_id`."""

    model_id: int
    writes: tuple[tuple[int, int], ...]


def weights(model: ModelSource, *, rtl: PathLike) -> Weights:
    """`rtl` is the folder of a core emitted with `fold`. A model that does not fit it is refused."""
    model = as_model(model)
    return Weights(
        short_id(model), tuple(load_writes(model, folding_of(read_manifest(rtl), model)))
    )
