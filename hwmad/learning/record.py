"""What training records in `Model.training`, and so in the model file."""

from dataclasses import replace
from typing import TypedDict, cast

from hwmad.model.model import Model


class CurvePoint(TypedDict):
    """One point of a learning curve.

    Attributes
    ----------
    epoch
        How many passes over the training rows had been made.
    training
        The accuracy on the samples that were shown since the point before.
    validation
        The accuracy on some of the held-out rows, or None if it was not measured here.
    """

    epoch: float
    training: float
    validation: float | None


class Share(TypedDict):
    """A `share` of so many `rows`, from 0 to 1, with an interval of 95% from `low` to `high`."""

    share: float
    low: float
    high: float
    rows: int


class DetectorRecord(TypedDict):
    """What a detector was asked for, and what cross-validation expects of it.

    Attributes
    ----------
    label, asked
        Its class, and the recall that was asked for, from 0 to 1.
    recall, false_alarms
        The share of the rows of that class, and of all others, on which it fires.
    """

    label: str
    asked: float
    recall: Share
    false_alarms: Share


class TrainingRecord(TypedDict, total=False):
    """The keys of `Model.training` that hwmad writes when it trains, and reads afterwards.

    Any key may be absent, as in an imported model. The record also holds each of the rule's
    options that had a value, under the option's name.

    Attributes
    ----------
    rule, seed, family
        As in `Settings`.
    rows
        The number of training rows, or windows.
    sample_rates
        As in `WindowDataset`, if any is known.
    image
        The height and width of the image whose pixels the fields are.
    cells
        The planner's count for the combinational core, or for the whole of a scanning one. It is
        recorded only under a budget.
    budget
        The cells that the core was allowed. On a board, the stored bits are already taken off.
    units, fan_in, noise, margin, confidence, smoothing
        The values that the default rule used, whether it chose them or was given them. Only
        Adalines have a confidence, and only tables have smoothing.
    analog_bits
        The width that the weights on analog inputs were rounded to. Each is stored times a power of
        two, so the model's own numbers do not show it.
    sum_share
        The share of the cells that it allowed for sums of fields.
    detector
        Is there if a recall was asked for.
    designs_tried
        How many sets of hyperparameters the search scored.
    interrupted
        Whether Ctrl-C cut the training short.
    curve
        The learning curve.
    training_accuracy
        The accuracy on the training rows.
    held_out_rows, held_out_accuracy, held_out_balanced_accuracy, held_out_majority
        The `Scores` on the test rows, or else on the rows that were held out.
    sweep
        A hash of a sweep's data and options, by which the sweep knows its models when it resumes.
    """

    rule: str
    seed: int
    family: str
    rows: int
    sample_rates: dict[str, float]
    image: list[int]
    cells: int
    budget: int
    units: str
    fan_in: int
    noise: float
    margin: float
    confidence: float
    smoothing: float
    analog_bits: int
    sum_share: float
    detector: DetectorRecord
    designs_tried: int
    interrupted: bool
    curve: list[CurvePoint]
    training_accuracy: float
    held_out_rows: int
    held_out_accuracy: float
    held_out_balanced_accuracy: float
    held_out_majority: float
    sweep: str


def record_of(model: Model) -> TrainingRecord:
    """Return the training record of `model`, typed so that its keys are checked."""
    return cast(TrainingRecord, model.training)


def with_record(model: Model, entries: TrainingRecord) -> Model:
    """Return a copy of `model` with `entries` added to its training record."""
    return replace(model, training={**model.training, **entries})
