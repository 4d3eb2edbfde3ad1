"""From a data set to a model, by one of the classic rules."""

import numpy as np

from hwmad.data.cuts import default_cuts
from hwmad.data.dataset import Dataset
from hwmad.data.encoding import Encoding
from hwmad.data.limits import check_network
from hwmad.errors import HwmadError
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.quantization import quantize_network
from hwmad.learning.record import CurvePoint, with_record
from hwmad.learning.rules.table import find_rule
from hwmad.learning.rules.task import Task
from hwmad.learning.settings import Settings
from hwmad.learning.weighting import resampled
from hwmad.model.model import Model
from hwmad.progress import Progress


def fit_classic_rule(
    dataset: Dataset, target_of_class: Array, weights: Array, settings: Settings, progress: Progress
) -> Model:
    """Train by a rule that learns real weights on the default cuts, and then quantize them."""
    if settings.analog:
        raise HwmadError(f"the rule {settings.rule} cannot read the fields' values yet")
    encoding = Encoding(dataset.fields, default_cuts(dataset.fields, dataset.codes))
    hidden = None if settings.hidden is None else tuple(settings.hidden)
    check_network((len(encoding.cuts), *(hidden or ()), len(dataset.classes)))

    signals = encoding.signals(dataset.codes)
    targets = target_of_class[dataset.labels]
    rows = np.sort(resampled(weights, targets))
    task = Task(
        signals=signals[rows],
        targets=targets[rows],
        hidden=hidden,
        seed=settings.seed,
        progress=progress,
    )
    learned = find_rule(settings.rule).learn(task, **settings.options)

    has_classes = targets.ndim == 1
    integer = None
    if not settings.real:
        integer = quantize_network(
            learned.network,
            signals,
            weight_bits=settings.weight_bits,
            labels=targets if has_classes else None,
            progress=progress,
        )
    model = Model(
        encoding=encoding,
        classes=dataset.classes if has_classes else (),
        integer=integer,
        real=learned.network,
    )
    curve = [
        CurvePoint(epoch=epoch, training=1 - error_rate, validation=None)
        for epoch, error_rate in enumerate(learned.curve, 1)
    ]
    return with_record(model, {"curve": curve})
