import subprocess
import sys

import numpy as np
import pytest

from hwmad.errors import HwmadError
from hwmad.learning.problems import parity
from hwmad.learning.rules.table import RULES, find_rule
from hwmad.learning.rules.task import Task


def test_the_table_imports_nothing_heavy():
    code = (
        "import sys, hwmad.learning.rules.table; "
        "print(sorted({'numpy', 'numba'} & set(sys.modules)))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "[]\n"


def test_an_unknown_rule_is_refused_with_the_list():
    with pytest.raises(HwmadError, match=r"no rule 'mr3'.*improved, mr2, mr1"):
        find_rule("mr3")


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("hebb", {"rate": 1}, "the rule hebb has no option rate. It has none"),
        ("improved", {"momentum": 0.5}, "no option momentum. Its options are rate, steps"),
        ("improved", {"steps": "many"}, "steps must be one of flip, single, not 'many'"),
        ("improved", {"rate": "fast"}, "rate must be a number"),
        ("improved", {"rate": 0}, "rate must be a number"),
        ("improved", {"rate": float("nan")}, "rate must be a number"),
        ("improved", {"epochs": 2.5}, "epochs must be a whole number"),
        ("mr2", {"update": "increment", "level": 2}, "has level only when update is relaxation"),
        ("mr2", {"update": "lms", "dead_zone": 0.1}, "only when update is relaxation or increment"),
        ("mr2", {"rate": 3}, "diverges at a rate of 3"),
        ("mr1", {"rate": 1000}, "diverged in epoch"),
        ("lms", {"rate": 0.4}, "with 2 inputs, give one below 0.333"),
    ],
)
def test_bad_options_are_refused(rule, options, message):
    with pytest.raises(HwmadError, match=message):
        RULES[rule].learn(Task(np.ones((2, 2), np.int8), np.array([0, 1])), **options)


def test_numbers_may_be_text_and_none_is_not_given():
    assert RULES["perceptron"].settings({"rate": "0.25", "momentum": None}) == {
        "rate": 0.25,
        "epochs": 100,
    }


@pytest.mark.parametrize(
    ("rule", "hidden", "message"),
    [
        ("lms", (4,), "takes no hidden size"),
        ("mr1", (4, 4), "takes one hidden size"),
        ("mr2", (0,), "1 to 16384"),
    ],
)
def test_bad_shapes_are_refused(rule, hidden, message):
    xor = parity(2).train
    with pytest.raises(HwmadError, match=message):
        RULES[rule].learn(Task(xor.signals, xor.targets, hidden))


@pytest.mark.parametrize(
    ("signals", "targets", "message"),
    [
        ([[0, 1]], [0], r"matrix of \+1 and -1"),
        ([[1, 1]], [0, 1], "1 samples, but targets"),
        ([[1, 1]], [[0, 1]], r"must each be \+1 or -1"),
        ([[1, 1]], [-1], "indices from 0"),
    ],
)
def test_bad_samples_are_refused(signals, targets, message):
    with pytest.raises(HwmadError, match=message):
        Task(np.array(signals), np.array(targets))
