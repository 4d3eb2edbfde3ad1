"""The AXI4-Lite writes that load a model into a folded core."""

from dataclasses import dataclass

from hwmad.export.manifest import read_manifest
from hwmad.export.reloading import folding_of
from hwmad.files import PathLike
from hwmad.folded.image import load_writes, short_id
from hwmad.model.file import ModelSource, as_model


@dataclass(frozen=True)
class Weights:
    """The result of `weights`.

    Attributes
    ----------
    model_id
        What the core's MODEL_ID register reads after the last write.
    writes
        The address and the 32-bit word of each write, in order.
    """

    model_id: int
    writes: tuple[tuple[int, int], ...]


def weights(model: ModelSource, *, rtl: PathLike) -> Weights:
    """List the AXI4-Lite writes that load a model into a folded core.

    Parameters
    ----------
    model
        A model, or the path of its file. It must have the same shape, weight widths, readout and
        encoding as the core's own model, or it is refused.
    rtl
        The folder of a core that was emitted with `fold`.

    Returns
    -------
    Weights
        The writes, and the id by which to check that they worked.
    """
    model = as_model(model)
    folding = folding_of(read_manifest(rtl), model)
    return Weights(model_id=short_id(model), writes=tuple(load_writes(model, folding)))
