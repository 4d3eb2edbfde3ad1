"""Which fields a network relies on: the balanced accuracy that it loses when one is shuffled."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hwmad.data.encoding import Codes
from hwmad.learning.metrics import balanced_accuracy
from hwmad.model.model import Model
from hwmad.reports.labelled import Labelled, even_chances

_MOST_MEASURED = 32
"""Of more fields than this, those that move the scores most are measured."""
_WORK = 2_000_000_000
"""About the most work, in the units of `_work_for_a_row`, for choosing fields and for measuring."""
_CONNECTIONS_FOR_A_SIGNAL = 8
"""About how many connections take as long to run as one signal takes to make."""
_MOST_ROWS = 10_000
_MOST_VALUES = 1 << 24
"""The most codes that are copied out to be shuffled."""
_FEWEST_ROWS = 50
_FEWEST_ROWS_TO_CHOOSE = 8


@dataclass(frozen=True)
class Reliance:
    """A `field`'s name, and the `loss` of balanced accuracy, as a share, when it is shuffled."""

    field: str
    loss: float


def reliance(model: Model, data: Labelled) -> tuple[Reliance, ...]:
    """The fields that `model` relies on most in `data`, the greatest loss first.

    A field is shuffled by giving each row its value from a random row. For a scanning model, a
    window gets that channel from another window, whole. A lone field gets no entry.
    """
    fields = model.encoding.fields
    if len(fields) == 1:
        return ()
    samples = model.scan.samples if model.scan else 1
    row_runs = _WORK // (samples * _work_for_a_row(model))
    affordable = row_runs // min(len(fields), _MOST_MEASURED)
    count = max(_FEWEST_ROWS, min(affordable, _MOST_ROWS, _MOST_VALUES // (samples * len(fields))))

    # Every class counts alike in the balanced accuracy, so a rare one is drawn as often as any.
    random = np.random.default_rng(0)
    rows = random.choice(len(data.labels), count, p=even_chances(data.labels))
    codes, labels = data.codes(rows), data.labels[rows]
    donors = data.codes(random.choice(len(data.labels), count))

    measured = list(range(len(fields)))
    if len(fields) > _MOST_MEASURED:
        few = max(_FEWEST_ROWS_TO_CHOOSE, row_runs // len(fields))
        measured = _most_moving(model, codes[:few], donors[:few])

    whole = balanced_accuracy(labels, model.decide(codes))
    losses = [
        Reliance(fields[index].name, whole - balanced_accuracy(labels, model.decide(shuffled)))
        for index, shuffled in zip(measured, _each_shuffled(codes, donors, measured), strict=True)
    ]
    return tuple(sorted(losses, key=lambda each: -each.loss))


def _work_for_a_row(model: Model) -> int:
    """Roughly the time that the network takes for one row or sample, counted in signals."""
    connections = model.network.connection_count + sum(map(len, model.encoding.sums))
    return sum(model.network.shape) + connections // _CONNECTIONS_FOR_A_SIGNAL


def _most_moving(model: Model, codes: Codes, donors: Codes) -> list[int]:
    """The fields whose shuffling moves the scores most. That shows on fewer rows than errors do."""
    before = model.scores(codes)
    every_field = range(len(model.encoding.fields))
    moves = [
        np.abs(model.scores(shuffled) - before).sum()
        for shuffled in _each_shuffled(codes, donors, every_field)
    ]
    return sorted(every_field, key=lambda index: -moves[index])[:_MOST_MEASURED]


def _each_shuffled(codes: Codes, donors: Codes, fields: Iterable[int]) -> Iterator[Codes]:
    """`codes` with each of the `fields` in turn taken from `donors`. One array is used for all."""
    shuffled = codes.copy()
    for field in fields:
        shuffled[..., field] = donors[..., field]
        yield shuffled
        shuffled[..., field] = codes[..., field]
