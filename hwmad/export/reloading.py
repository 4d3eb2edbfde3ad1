"""The folding of a core that is already emitted."""

from hwmad.errors import HwmadError
from hwmad.export.manifest import Manifest
from hwmad.folded.folding import Folding, fold
from hwmad.folded.image import check_compatible
from hwmad.model.model import Model


def folding_of(manifest: Manifest, model: Model) -> Folding:
    """How the core of `manifest` is folded. `model` is its own, or any other that it can load."""
    if manifest.fold is None or manifest.loadable is None:
        raise HwmadError(
            "this core's weights are part of its logic: to load others, emit it with --fold"
        )
    check_compatible(model, manifest.loadable)
    return fold(
        model,
        manifest.fold,
        scores=manifest.scores,
        stages=manifest.stages,
        score_width=manifest.output.score_width,
    )
