"""Every rule, by name.

To add a rule, write a module of its name in this package, with a function
`learn(task, **options) -> Learned`, and list it here. The command line and the estimator take their
options from this table.
"""

from hwmad.errors import HwmadError
from hwmad.learning.margin.options import RULE as IMPROVED_MARGIN
from hwmad.learning.rules.rule import ANY_DEPTH, Option, Rule

_NO_HIDDEN_SIZE = range(1)
_ONE_HIDDEN_SIZE = range(1, 2)


def _rate(default: float | None, help: str = "The learning rate.") -> Option:
    return Option(name="rate", kind=float, default=default, help=help, low=1e-9, high=1e6)


def _epochs(default: int | None) -> Option:
    help = "The most passes over the samples."
    return Option(name="epochs", kind=int, default=default, help=help, low=1)


def _choice(name: str, choices: tuple[str, ...], help: str) -> Option:
    """The first choice is the default."""
    return Option(name=name, kind=str, default=choices[0], help=help, choices=choices)


def _rule(
    name: str,
    summary: str,
    *options: Option,
    depths: range = ANY_DEPTH,
    why_not_analog: str | None = None,
) -> Rule:
    return Rule(
        name=name,
        module=f"hwmad.learning.rules.{name}",
        summary=summary,
        options=options,
        depths=depths,
        why_not_analog=why_not_analog,
    )


_SEARCH_OPTIONS = (
    _epochs(None),
    Option(
        name="restarts",
        kind=int,
        default=30,
        help="How often to start again from random weights, at most, for each size of network.",
    ),
    Option(
        name="trial_size",
        kind=int,
        default=3,
        help="The most hidden units that are flipped together, to see if that corrects a sample.",
        low=1,
        high=3,
    ),
    Option(
        name="usage",
        kind=float,
        default=1.0,
        help="How strongly to avoid units that were often adapted before. 0 turns that off.",
        high=1e3,
    ),
)

_IMPROVED = _rule(
    "improved",
    "The search of Madaline Rule II, with the perceptron's update.",
    _rate(0.2),
    _choice(
        "steps",
        ("flip", "single"),
        "Repeat the update until the unit's output flips, or take a single step.",
    ),
    *_SEARCH_OPTIONS,
)

_MR2 = _rule(
    "mr2",
    "Madaline Rule II.",
    _rate(1.0),
    _choice(
        "update",
        ("relaxation", "increment", "lms"),
        "How a unit is adapted: by Mays's relaxation rule, Mays's increment rule, or α-LMS.",
    ),
    Option(
        name="level",
        kind=float,
        default=1.0,
        help="The size of weighted sum that the relaxation update aims at.",
        low=1e-9,
        needs=("update", "relaxation"),
    ),
    Option(
        name="dead_zone",
        kind=float,
        default=0.0,
        help="Also adapt a unit that is right, if its weighted sum is closer to zero than this.",
        needs=("update", "relaxation", "increment"),
    ),
    *_SEARCH_OPTIONS,
)

_MR1 = _rule(
    "mr1",
    "Madaline Rule I: one adaptive layer under a fixed gate.",
    _rate(0.5),
    _choice("gate", ("majority", "or", "and"), "The fixed gate that combines the hidden units."),
    _epochs(200),
    depths=_ONE_HIDDEN_SIZE,
)

_PERCEPTRON = _rule(
    "perceptron",
    "Rosenblatt's rule, for one layer.",
    _rate(0.5, "For the perceptron it only rescales the weights, which start at zero."),
    _epochs(100),
    depths=_NO_HIDDEN_SIZE,
)

_LMS = _rule(
    "lms",
    "The Widrow-Hoff rule, for one layer.",
    _rate(None),
    Option(
        name="decay",
        kind=float,
        default=1.0,
        help="After t epochs the rate is divided by 1 + decay·t.",
    ),
    _epochs(50),
    depths=_NO_HIDDEN_SIZE,
)

_HEBB = _rule("hebb", "Supervised Hebbian learning, for one layer.", depths=_NO_HIDDEN_SIZE)

_BACKPROP = _rule(
    "backprop",
    "Sigmoid units trained by gradient descent, then hardened into sign units.",
    _rate(0.02),
    Option(
        name="momentum",
        kind=float,
        default=0.9,
        help="The share of the last step that is added to the next.",
        high=0.999,
    ),
    _choice(
        "schedule",
        ("adaptive", "fixed"),
        "Whether the rate grows as the loss falls and shrinks as it rises, or stays fixed.",
    ),
    _choice(
        "hardening",
        ("blend", "steepen"),
        "How sigmoid units become sign units: by blending with the sign, or by growing steeper.",
    ),
    _epochs(None),
)

_PARTITION = _rule(
    "partition",
    "Add hyperplanes until each region holds one class.",
    _choice(
        "planes",
        ("irregular", "regular"),
        "Split the samples by planes of any direction (irregular), or by one input at a time.",
    ),
    depths=_NO_HIDDEN_SIZE,
    why_not_analog="it splits the cube of ±1 inputs",
)

RULES = {
    rule.name: rule
    for rule in (
        IMPROVED_MARGIN,
        _IMPROVED,
        _MR2,
        _MR1,
        _PERCEPTRON,
        _LMS,
        _HEBB,
        _BACKPROP,
        _PARTITION,
    )
}


def find_rule(name: str) -> Rule:
    """The rule called `name`. An unknown name is refused with the list of rules."""
    if name not in RULES:
        raise HwmadError(f"there is no rule {name!r}. The rules are {', '.join(RULES)}")
    return RULES[name]
