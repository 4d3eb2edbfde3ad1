"""Every rule, by name."""

from hwmad.errors import HwmadError
from hwmad.learning.margin.options import RULE as IMPROVED_MARGIN
from hwmad.learning.rules.rule import Option, Rule


def _rate(default: float | None) -> Option:
    return Option("rate", float, default, "The learning rate.", low=1e-9, high=1e6)


def _epochs(default: int | None) -> Option:
    return Option("epochs", int, default, "The most passes over the samples.", low=1)


def _choice(name: str, help: str, *choices: str) -> Option:
    return Option(name, str, choices[0], help, choices)


def _rule(name: str, summary: str, *options: Option, depths: range = range(17)) -> Rule:
    return Rule(name, f"hwmad.learning.rules.{name}", summary, options, depths)


_SEARCH = (
    _epochs(None),
    Option("restarts", int, 30, "The most fresh starts after the first, for each size of network."),
    Option("trial_size", int, 3, "The most units inverted in one trial.", low=1, high=3),
    Option("usage", float, 1.0, "How strongly often-adapted units are passed over.", high=1e3),
)

RULES = {
    rule.name: rule
    for rule in (
        IMPROVED_MARGIN,
        _rule(
            "improved",
            "The thesis's rule: the MRII search with the perceptron's update.",
            _rate(0.2),
            _choice(
                "steps",
                "Repeat the update until the unit flips, or take a single step.",
                "flip",
                "single",
            ),
            *_SEARCH,
        ),
        _rule(
            "mr2",
            "Madaline Rule II.",
            _rate(1.0),
            _choice(
                "update",
                "Mays's relaxation, Mays's increment, or α-LMS.",
                "relaxation",
                "increment",
                "lms",
            ),
            Option(
                "level",
                float,
                1.0,
                "The sum that relaxation aims at.",
                low=1e-9,
                needs=("update", "relaxation"),
            ),
            Option(
                "dead_zone",
                float,
                0.0,
                "A right unit is adapted too while its confidence is below this.",
                needs=("update", "relaxation", "increment"),
            ),
            *_SEARCH,
        ),
        _rule(
            "mr1",
            "Madaline Rule I: one adaptive layer under a fixed gate.",
            _rate(0.5),
            _choice("gate", "The fixed output unit.", "majority", "or", "and"),
            _epochs(200),
            depths=range(1, 2),
        ),
        _rule(
            "perceptron",
            "Rosenblatt's rule, for one layer.",
            _rate(0.5),
            _epochs(100),
            depths=range(1),
        ),
        _rule(
            "lms",
            "The Widrow-Hoff rule, for one layer.",
            _rate(None),
            Option("decay", float, 1.0, "After t epochs the rate is divided by 1 + decay·t."),
            _epochs(50),
            depths=range(1),
        ),
        _rule("hebb", "Supervised Hebbian learning, for one layer.", depths=range(1)),
        _rule(
            "backprop",
            "Sigmoid units trained by gradient descent, then hardened into sign units.",
            _rate(0.02),
            Option("momentum", float, 0.9, "The share of the last step that is kept.", high=0.999),
            _choice("schedule", "Whether the rate follows the error.", "adaptive", "fixed"),
            _choice(
                "hardening", "Blend the sigmoid with a step, or steepen it.", "blend", "steepen"
            ),
            _epochs(None),
        ),
        _rule(
            "partition",
            "Add hyperplanes until each region holds one class.",
            _choice(
                "planes",
                "Whether planes may cross inside the cube (irregular) or not.",
                "irregular",
                "regular",
            ),
            depths=range(1),
        ),
    )
}


def find_rule(name: str) -> Rule:
    if name not in RULES:
        raise HwmadError(f"there is no rule {name!r}. The rules are {', '.join(RULES)}")
    return RULES[name]
