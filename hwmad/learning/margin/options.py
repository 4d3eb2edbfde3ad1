"""The default rule's entry in the table of rules."""

from hwmad.learning.rules.rule import Option, Rule

RULE = Rule(
    "improved-margin",
    None,
    "The improved rule with a margin and sparse integer weights, made to scale and to give small circuits.",
    (
        Option("rate", float, None, "The learning rate.", low=1e-6, high=0.25),
        Option("epochs", int, None, "The most passes over the samples.", low=1),
        Option(
            "patience",
            int,
            None,
            "Stop once the validation rows have not gained for this many rounds.",
            low=1,
        ),
        Option(
            "effort",
            float,
            1.0,
            "A factor on the number of steps, where --epochs does not set it.",
            low=0.01,
            high=100,
        ),
        Option("fan_in", int, None, "The inputs of each hidden unit.", low=1, high=2048),
        Option(
            "margin",
            float,
            None,
            "The lead that a class needs, in lengths of a class's weights.",
            low=0.01,
            high=16,
        ),
        Option(
            "window",
            float,
            None,
            "A unit adapts while its confidence is within this many lengths.",
            low=0.01,
            high=16,
        ),
        Option(
            "noise",
            float,
            None,
            "The jitter of training rows, as a share of a column's range of cuts.",
            high=1,
        ),
    ),
)
