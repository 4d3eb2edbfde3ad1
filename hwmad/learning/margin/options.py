"""The default rule's entry in the table of rules."""

from hwmad.learning.rules.rule import Option, Rule

UNIT_KINDS = ("adalines", "tables")

RULE = Rule(
    name="improved-margin",
    module=None,
    why_not_analog="it learns cuts on sums of fields by itself",
    summary=(
        "The improved rule with a margin and sparse integer weights, made to scale and to give "
        "small circuits."
    ),
    options=(
        Option(
            name="rate", kind=float, default=None, help="The learning rate.", low=1e-6, high=0.25
        ),
        Option(
            name="epochs", kind=int, default=None, help="The most passes over the samples.", low=1
        ),
        Option(
            name="patience",
            kind=int,
            default=None,
            help="Stop once the loss on validation rows has not fallen for this many rounds. "
            "Training takes 12 to 60 rounds.",
            low=1,
        ),
        Option(
            name="effort",
            kind=float,
            default=1.0,
            help="A factor on the length of training, where --epochs does not set it: "
            "0.1 is quick, and 1 is the default.",
            low=0.01,
            high=100,
        ),
        Option(
            name="units",
            kind=str,
            default=None,
            help="The kind of hidden unit. By default, the better on validation rows is taken.",
            choices=UNIT_KINDS,
        ),
        Option(
            name="fan_in",
            kind=int,
            default=None,
            help="How many inputs each hidden Adaline reads.",
            low=1,
            high=2048,
        ),
        Option(
            name="margin",
            kind=float,
            default=None,
            help="Learn from a row until its class leads by this much, as a multiple of the "
            "length of a class's weight vector.",
            low=0.01,
            high=16,
        ),
        Option(
            name="confidence",
            kind=float,
            default=None,
            help="A hidden Adaline learns only from rows on which its sum is this near to zero, "
            "as a multiple of the length of its weight vector.",
            low=0.01,
            high=16,
        ),
        Option(
            name="noise",
            kind=float,
            default=None,
            help="How much random noise is added to training rows, as a share of each column's "
            "range.",
            high=1,
        ),
        Option(
            name="sum_share",
            kind=float,
            default=None,
            help="The share of the cells that may go to adders for cuts on several fields. "
            "With 0, every cut reads one field.",
            high=0.8,
        ),
    ),
)
