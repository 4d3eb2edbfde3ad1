from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from hwmad.learning.metrics import leading_classes, rare_classes, score
from hwmad.learning.weighting import class_weights, resampled
from tests.networks import model_of


def test_scores_equal_scikit_learns():
    labels, decisions = np.random.default_rng(0).choice(4, (2, 300), p=[0.1, 0.6, 0.2, 0.1])
    scores = score(labels, decisions, 4, commonest=1)
    assert scores.accuracy == metrics.accuracy_score(labels, decisions)
    assert scores.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(labels, decisions)
    )
    assert np.array_equal(scores.confusion, metrics.confusion_matrix(labels, decisions))
    assert scores.majority == (labels == 1).mean()

    precision, recall, _, rows = metrics.precision_recall_fscore_support(labels, decisions)
    assert scores.precision == pytest.approx(precision) and scores.recall == pytest.approx(recall)
    assert scores.class_rows == tuple(rows)
    for index, rate in enumerate(scores.false_alarm_rate):
        assert rate == pytest.approx((decisions[labels != index] == index).mean())


def test_a_share_of_no_rows_is_none():
    scores = score(np.array([0, 0]), np.array([0, 1]), 3)
    assert scores.recall == (0.5, None, None)
    assert scores.precision == (1, 0, None)
    assert scores.false_alarm_rate == (None, 0.5, 0)


def test_a_detectors_class_leads_and_then_the_rare_ones():
    labels = np.repeat([0, 1, 2, 3], [19, 100, 20, 3])
    scores = score(labels, np.where(labels == 3, 1, labels), 5)
    assert rare_classes(scores) == [3, 0]
    model = model_of(([[1]] * 5, [0] * 5), readout="argmax")
    for detector, leading in [({"label": "2"}, (2, 3, 0)), ({"label": "0"}, (0, 3)), (7, (3, 0))]:
        assert leading_classes(replace(model, training={"detector": detector}), scores) == leading


def test_a_class_that_the_model_lacks_counts_as_wrong():
    scores = score(np.array([0, -1, -1, 1]), np.array([0, 0, -1, 1]), 2, commonest=0)
    assert (scores.accuracy, scores.confusion) == (0.5, ((1, 0), (0, 1)))
    assert (scores.precision, scores.false_alarm_rate) == ((0.5, 1), (1 / 3, 0))


def test_balancing_shows_each_class_equally_often_and_drops_no_row():
    labels = np.repeat([0, 1, 2], [90, 9, 1])
    rows = resampled(class_weights("balanced", ("a", "b", "c"), labels)[labels], labels)
    assert np.bincount(labels[rows]).tolist() == [90, 90, 90]
    assert set(rows) == set(range(100))


@pytest.mark.parametrize("weight", [1e5, 1e18, 1e308])
def test_an_extreme_weight_neither_swells_the_rows_nor_leaves_a_class_with_none(weight):
    labels = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [50, 500, 2]))
    counts = np.bincount(
        labels[resampled(class_weights({"a": weight}, ("a", "b", "c"), labels)[labels], labels)]
    )
    assert counts.tolist() == pytest.approx([10_000, 100, 2], rel=0.01)
