import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hwmad
from hwmad import HwmadError, MadalineClassifier
from hwmad.learning.rules.table import RULES

QUICK = MadalineClassifier(hidden=12, fan_in=6, noise=0, effort=0.2)
IRIS = load_iris(return_X_y=True)


@parametrize_with_checks([QUICK])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_a_pipeline_under_cross_validation_and_a_grid():
    assert cross_val_score(make_pipeline(StandardScaler(), QUICK), *IRIS, cv=3).mean() > 0.9
    grid = GridSearchCV(QUICK, {"rate": [1e-6, 0.05]}, cv=2).fit(*IRIS)
    assert grid.best_params_ == {"rate": 0.05}


def test_a_frame_with_text_and_gaps_predicts_as_its_saved_model_does(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"colour": random.choice(["red", "blue", "grey"], 200), "size": random.normal(size=200)}
    )
    frame.loc[::9, "size"] = np.nan
    labels = np.where((frame["colour"] == "red") | frame["size"].isna(), "NA", "EU")
    classifier = clone(QUICK).fit(frame, labels)
    assert classifier.score(frame, labels) == 1
    hwmad.save_model(classifier.model_, tmp_path / "m.json")
    assert hwmad.predict(tmp_path / "m.json", frame).labels == labels.tolist()


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_gives_an_integer_network_whose_scores_match_its_labels(rule):
    x, y = IRIS[0][:100], IRIS[1][:100]
    classifier = MadalineClassifier(
        rule, **{"effort": 0.1} if rule == "improved-margin" else {}
    ).fit(x, y)
    assert classifier.model_.integer is not None
    assert classifier.score(x, y) > 0.95
    assert ((classifier.decision_function(x) > 0) == classifier.predict(x)).all()


def test_options_are_those_of_the_rule():
    assert clone(MadalineClassifier("mr2", update="lms")).get_params()["update"] == "lms"
    with pytest.raises(HwmadError, match="the rule hebb has no option rate"):
        MadalineClassifier("hebb", rate=0.1).fit(*IRIS)
    with pytest.raises(TypeError, match="unexpected keyword argument 'speed'"):
        MadalineClassifier(speed=1)


def test_the_parameters_are_the_common_ones_and_the_options_in_the_table_of_rules():
    common = {"analog", "recall", "rule", "hidden", "weight_bits", "real", "cells", "family"}
    common |= {"class_weight", "image", "window", "hop", "fields", "random_state"}
    options = {option.name for rule in RULES.values() for option in rule.options}
    parameters = MadalineClassifier().get_params()
    assert set(parameters) == common | options
    assert all(parameters[name] is None for name in options)

    documented = inspect.getdoc(MadalineClassifier).splitlines()
    assert set(parameters) <= set(documented)
    given = {name: f"the {name}" for name in parameters}
    assert MadalineClassifier(**given).get_params() == given


def test_the_estimator_uses_the_columns_that_it_is_given():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"index": np.arange(100), "label": random.normal(size=100), "id": random.permutation(100)}
    )
    classifier = clone(QUICK).fit(frame, frame["label"] > 0)
    fields = classifier.model_.encoding.fields
    assert [(field.name, field.categories) for field in fields] == [
        ("index", None),
        ("label", None),
        ("id", None),
    ]
    assert classifier.predict(frame.assign(label=frame["label"].abs() + 1)).all()
