"""From a data set to a model, by one of the classic rules."""

import numpy as np

from hwmad.data.cuts import default_cuts
from hwmad.data.dataset import Dataset
from hwmad.data.encoding import Encoding
from hwmad.data.limits import check_network
from hwmad.learning.margin.kernel_types import Array
from hwmad.learning.quantization import quantize_model
from hwmad.learning.record import CurvePoint, with_record
from hwmad.learning.rules.standardised import Standardised, analog_inputs
from hwmad.learning.rules.table import find_rule
from hwmad.learning.rules.task import Task
from hwmad.learning.settings import Settings
from hwmad.learning.weighting import resampled
from hwmad.model.model import Model
from hwmad.progress import Progress


def fit_classic_rule(
    dataset: Dataset, target_of_class: Array, weights: Array, settings: Settings, progress: Progress
) -> Model:
    """Train by a rule that learns real weights, and then quantize them.

    The rule reads the default cuts or, with `settings.analog`, the numbers themselves.
    """
    fields, codes = dataset.fields, dataset.codes
    analog = analog_inputs(fields, codes) if settings.analog else ()
    encoding = Encoding(fields, () if analog else default_cuts(fields, codes))
    hidden = None if settings.hidden is None else tuple(settings.hidden)
    check_network((len(analog or encoding.cuts), *(hidden or ()), len(dataset.classes)))

    standardised = Standardised(fields, analog, codes) if analog else None
    signals = standardised.values if standardised else encoding.signals(codes)
    targets = target_of_class[dataset.labels]
    rows = np.sort(resampled(weights, targets))
    task = Task(
        signals=signals[rows],
        targets=targets[rows],
        hidden=hidden,
        seed=settings.seed,
        progress=progress,
        analog=settings.analog,
    )
    learned = find_rule(settings.rule).learn(task, **settings.options)

    model = Model(
        encoding=encoding,
        classes=dataset.classes if targets.ndim == 1 else (),
        real=standardised.folded(learned.network) if standardised else learned.network,
        analog=analog,
    )
    if not settings.real:
        model = quantize_model(model, codes, weight_bits=settings.weight_bits, progress=progress)
    curve = [
        CurvePoint(epoch=epoch, training=1 - error_rate, validation=None)
        for epoch, error_rate in enumerate(learned.curve, 1)
    ]
    return with_record(model, {"curve": curve})
