"""hwmad's training as a scikit-learn estimator."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from hwmad.data.dataset import Dataset, load_dataset
from hwmad.data.encoding import Codes, Field
from hwmad.data.streams.dataset import load_window_dataset
from hwmad.data.windows import WindowDataset
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.learning.detector import Recall
from hwmad.learning.fit import fit_model, fit_windows
from hwmad.learning.margin.options import RULE
from hwmad.learning.record import record_of
from hwmad.learning.rules.table import RULES
from hwmad.learning.settings import ClassWeight, Settings, WindowSize, window_shape
from hwmad.learning.weighting import class_weights
from hwmad.model.rows import load_rows

_RULE_OPTIONS = sorted({option.name for rule in RULES.values() for option in rule.options})


class MadalineClassifier(ClassifierMixin, BaseEstimator):
    """A Madaline network that predicts exactly as its circuit will.

    X may have text and missing values. Every column is used, and no rows are held out. An X of
    the shape (rows, samples, channels), or any X with a `window`, makes a scanning model.

    The parameters from `rate` on are the options of the rules, each of which names the rules that
    have it. None leaves an option to the rule, and `fit` refuses an option that the rule lacks.

    Parameters
    ----------
    rule
        The name of the learning rule.
    hidden
        The units in the hidden layer, or in each of several. None leaves the shape to the rule.
    weight_bits
        The width of the weights: 1 is ±1, and 2 is ternary. None gives as many bits as they need.
    real
        Whether to keep real weights, for `hwmad.quantize`.
    analog
        Whether a classic rule reads the values of the numbers, and not cuts on them.
    cells
        The most logic cells that the combinational core may take, or all of a scanning one.
    family
        The FPGA family whose cells are counted, and whose lookup tables the units are shaped for.
    class_weight
        "balanced", or a weight for some of the labels.
    recall
        Makes a detector: one label, and the percentage of its rows to catch, as in `{"fault": 90}`.
    image
        The height and width of the image whose pixels the columns are, to train on shifted copies.
    window
        The samples in each row of X, or the height and width of the image that it is. Any channels
        come last. None is the second axis of an X with three, and otherwise means no scanning.
    hop
        The samples between the starts of windows in the emitted core. None is a whole window.
    fields
        The layout of the input word, or a file that holds it. None fits one to the data.
    random_state
        The seed, or a generator to draw it from. None draws it from NumPy's global generator.
    rate
        The learning rate (every rule but hebb and partition).
    epochs
        The most passes over the rows (every rule but hebb and partition).
    patience
        Stop once the validation loss has not fallen for this many rounds (improved-margin).
    effort
        A factor on the length of training, where `epochs` does not set it (improved-margin).
    units
        The kind of hidden unit, "adalines" or "tables". None tries both (improved-margin).
    fan_in
        How many inputs each hidden Adaline reads (improved-margin).
    margin
        The lead that a row's class needs, in lengths of a class's weight vector (improved-margin).
    confidence
        How near to zero a hidden unit's sum must be for the unit to adapt, in lengths of its
        weight vector (improved-margin).
    noise
        The noise on training rows, as a share of the span of a column's cuts (improved-margin).
    sum_share
        The share of the cells that may go to adders for cuts on several fields (improved-margin).
    steps
        "flip" repeats an update until the unit flips, and "single" takes one step (improved).
    restarts
        The most fresh starts after the first, for each size of network (improved, mr2).
    trial_size
        The most units that are inverted in one trial (improved, mr2).
    usage
        How strongly units that have often adapted are passed over (improved, mr2).
    update
        Mays's "relaxation", Mays's "increment", or "lms" (mr2).
    level
        The sum that relaxation aims at (mr2).
    dead_zone
        A unit that is right adapts too while its sum is nearer to zero than this (mr2).
    gate
        The fixed output unit: "majority", "or" or "and" (mr1).
    decay
        After t epochs, the rate is divided by 1 + decay·t (lms).
    momentum
        The share of the last step that is kept (backprop).
    schedule
        "adaptive" makes the rate follow the error, and "fixed" does not (backprop).
    hardening
        How sigmoids become signs: "blend" them with a step, or "steepen" them (backprop).
    planes
        "irregular" lets hyperplanes cross inside the cube, and "regular" does not (partition).

    Attributes
    ----------
    model_
        The trained `hwmad.Model`, for `hwmad.save_model` or `hwmad.emit`.
    classes_
        The labels, in the order of their indices.
    n_features_in_, feature_names_in_
        The number of columns in X and, if it had any, their names.
    """

    def __init__(
        self,
        rule: str = RULE.name,
        *,
        hidden: int | Sequence[int] | None = None,
        weight_bits: int | None = None,
        real: bool = False,
        analog: bool = False,
        cells: int | None = None,
        family: str = "generic",
        class_weight: ClassWeight = None,
        recall: Mapping[Any, float] | None = None,
        image: tuple[int, int] | None = None,
        window: WindowSize | None = None,
        hop: int | None = None,
        fields: PathLike | Sequence[Field] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        rate: float | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        effort: float | None = None,
        units: str | None = None,
        fan_in: int | None = None,
        margin: float | None = None,
        confidence: float | None = None,
        noise: float | None = None,
        sum_share: float | None = None,
        steps: str | None = None,
        restarts: int | None = None,
        trial_size: int | None = None,
        usage: float | None = None,
        update: str | None = None,
        level: float | None = None,
        dead_zone: float | None = None,
        gate: str | None = None,
        decay: float | None = None,
        momentum: float | None = None,
        schedule: str | None = None,
        hardening: str | None = None,
        planes: str | None = None,
    ) -> None:
        self.rule = rule
        self.hidden = hidden
        self.weight_bits = weight_bits
        self.real = real
        self.analog = analog
        self.cells = cells
        self.family = family
        self.class_weight = class_weight
        self.recall = recall
        self.image = image
        self.window = window
        self.hop = hop
        self.fields = fields
        self.random_state = random_state
        self.rate = rate
        self.epochs = epochs
        self.patience = patience
        self.effort = effort
        self.units = units
        self.fan_in = fan_in
        self.margin = margin
        self.confidence = confidence
        self.noise = noise
        self.sum_share = sum_share
        self.steps = steps
        self.restarts = restarts
        self.trial_size = trial_size
        self.usage = usage
        self.update = update
        self.level = level
        self.dead_zone = dead_zone
        self.gate = gate
        self.decay = decay
        self.momentum = momentum
        self.schedule = schedule
        self.hardening = hardening
        self.planes = planes

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on the rows `X` and their labels `y`, and return this estimator.

        `groups` may name each row's person or machine. The search then validates on whole ones.
        """
        y = column_or_1d(validate_data(self, y=y), warn=True)
        X = self._validated(X, reset=True)
        check_consistent_length(X, y, groups)
        check_classification_targets(y)

        self.classes_, labels = np.unique(y, return_inverse=True)
        names = tuple(map(str, self.classes_))
        if len(names) < 2:
            raise HwmadError(
                f"y has only one class, {names[0]}: learning needs rows of at least two"
            )
        settings = self._settings(names, labels, np.shape(X))
        if groups is not None:
            _, groups = np.unique(column_or_1d(groups), return_inverse=True)

        # Training sees only the indices of the classes, because the reader of tables would take a
        # label such as "NA" for a missing one.
        dataset: Dataset | WindowDataset
        if settings.window:
            data = (np.asarray(X), labels)
            dataset = load_window_dataset(data, settings.window, fields=self.fields, groups=groups)
            model = fit_windows(dataset, settings)
        else:
            dataset = load_dataset((X, labels), fields=self.fields, every_column=True)
            model = fit_model(replace(dataset, groups=groups), settings)
        for note in dataset.notes:
            warnings.warn(note, stacklevel=2)

        if detector := record_of(model).get("detector"):
            detector["label"] = names[int(detector["label"])]
        self.model_ = replace(model, classes=names)
        if record_of(self.model_).get("interrupted"):
            warnings.warn(
                "training was interrupted, and the best network so far was kept", stacklevel=2
            )
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label of each row of `X`."""
        codes = self._codes(X)
        labels: NDArray[Any] = self.classes_[self.model_.decide(codes)]
        return labels

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return each class's sum for each row of `X`.

        With two classes there is one score for each row, which is above 0 for the second class.
        """
        codes = self._codes(X)
        sums = self.model_.scores(codes).astype(np.float64)
        outputs = sums.shape[1]
        if outputs == 1:
            # A sign unit gives the second class at 0, where scikit-learn expects the first.
            return np.where(sums[:, 0] == 0, np.finfo(np.float64).tiny, sums[:, 0])
        if outputs == 2:
            return sums[:, 1] - sums[:, 0]
        return sums

    def _settings(
        self, names: tuple[str, ...], labels: NDArray[Any], shape: tuple[int, ...]
    ) -> Settings:
        class_weight = self.class_weight
        if isinstance(class_weight, Mapping):
            # Training knows the classes by their indices.
            class_weight = dict(enumerate(class_weights(class_weight, names, labels)))

        recall = None if self.recall is None else Recall.of(self.recall)
        if recall:
            recall = recall._replace(label=str(recall.class_index(names)))

        if isinstance(self.random_state, Integral):
            seed = int(self.random_state)
        else:
            seed = int(check_random_state(self.random_state).randint(2**31))

        window = shape[1] if self.window is None and len(shape) > 2 else self.window
        return Settings(
            rule=self.rule,
            hidden=(self.hidden,) if isinstance(self.hidden, int | np.integer) else self.hidden,
            weight_bits=self.weight_bits,
            real=self.real,
            analog=self.analog,
            cells=self.cells,
            family=self.family,
            class_weight=class_weight,
            recall=recall,
            image=self.image,
            window=window_shape(window),
            hop=self.hop,
            seed=seed,
            options={name: getattr(self, name) for name in _RULE_OPTIONS},
        )

    def _codes(self, X: Any) -> Codes:
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        # A scanning model would take a DataFrame for a recording, but here each row is a window.
        return load_rows(self.model_, np.asarray(X) if self.model_.scan else X).codes

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """Check `X`. A DataFrame stays one, since its columns may differ in type."""
        is_frame = hasattr(X, "columns")
        return validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_frame,
            dtype=None,
            ensure_all_finite=False,
            allow_nd=True,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags
