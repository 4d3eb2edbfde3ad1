"""hwmad's training as a scikit-learn estimator."""

import inspect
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

from hwmad.data.dataset import load_dataset
from hwmad.data.encoding import Codes, Field
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.learning.fit import fit_model
from hwmad.learning.margin.options import RULE
from hwmad.learning.metrics import last_sums
from hwmad.learning.rules.table import RULES
from hwmad.learning.settings import ClassWeight, Settings
from hwmad.learning.weighting import class_weights
from hwmad.model.rows import load_rows

_OPTIONS = sorted({option.name for rule in RULES.values() for option in rule.options})


class MadalineClassifier(ClassifierMixin, BaseEstimator):
    """A Madaline network that predicts exactly as its circuit will.

    The parameters are those of `hwmad train`, with `random_state` for the seed. Each option of a rule, such as
    `rate` or `epochs`, is a parameter too, and None leaves it to the rule. X may have text and missing values.

    After `fit`, `model_` is the `hwmad.Model`, for `hwmad.save_model` or `hwmad.emit`.
    """

    def __init__(
        self,
        rule: str = RULE.name,
        *,
        hidden: int | Sequence[int] | None = None,
        weight_bits: int | None = None,
        real: bool = False,
        cells: int | None = None,
        family: str = "generic",
        class_weight: ClassWeight = None,
        image: tuple[int, int] | None = None,
        fields: PathLike | Sequence[Field] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        **options: Any,
    ) -> None:
        self.rule, self.hidden, self.weight_bits, self.real = rule, hidden, weight_bits, real
        self.cells, self.family, self.class_weight, self.image = cells, family, class_weight, image
        self.fields, self.random_state = fields, random_state
        for name in _OPTIONS:
            setattr(self, name, options.pop(name, None))
        if options:
            raise TypeError(f"MadalineClassifier has no parameter {next(iter(options))!r}")

    # scikit-learn finds the parameters in the signature, so the table of rules adds its options there.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        list(inspect.signature(__init__).parameters.values())[:-1]
        + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in _OPTIONS
        ]
    )

    def fit(self, X: Any, y: Any) -> Self:
        y = column_or_1d(validate_data(self, y=y), warn=True)
        X = self._validated(X, reset=True)
        check_consistent_length(X, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise HwmadError(
                f"y has only one class, {self.classes_[0]!s}: learning needs rows of at least two"
            )
        names, class_weight, seed = (
            tuple(map(str, self.classes_)),
            self.class_weight,
            self.random_state,
        )
        if isinstance(class_weight, Mapping):
            class_weight = dict(enumerate(class_weights(class_weight, names, labels)))
        settings = Settings(
            self.rule,
            (self.hidden,) if isinstance(self.hidden, int | np.integer) else self.hidden,
            self.weight_bits,
            self.real,
            self.cells,
            self.family,
            class_weight=class_weight,
            image=self.image,
            seed=int(
                seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
            ),
            options={name: getattr(self, name) for name in _OPTIONS},
        )
        # The classes go by index, since a table's reader would take a label such as "NA" for a missing one.
        dataset = load_dataset((X, labels), fields=self.fields, every_column=True)
        for note in dataset.notes:
            warnings.warn(note, stacklevel=2)
        self.model_ = replace(fit_model(dataset, settings), classes=names)
        if self.model_.training.get("interrupted"):
            warnings.warn(
                "training was interrupted, and the best network so far was kept", stacklevel=2
            )
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        codes = self._codes(X)
        labels: NDArray[Any] = self.classes_[self.model_.decide(codes)]
        return labels

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Each class's sum or, with two classes, one score that is above 0 for the second."""
        codes = self._codes(X)
        sums = last_sums(self.model_, codes).astype(np.float64)
        if sums.shape[1] == 1:
            return np.where(sums[:, 0] == 0, np.finfo(np.float64).tiny, sums[:, 0])
        return sums[:, 1] - sums[:, 0] if sums.shape[1] == 2 else sums

    def _codes(self, X: Any) -> Codes:
        check_is_fitted(self)
        return load_rows(self.model_, self._validated(X, reset=False)).codes

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """A DataFrame stays one, since its columns may differ in type."""
        frame = hasattr(X, "columns")
        return validate_data(
            self, X, reset=reset, skip_check_array=frame, dtype=None, ensure_all_finite=False
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
