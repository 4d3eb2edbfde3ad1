"""What it takes to read a table in the way that a model was trained to."""

from dataclasses import dataclass, field

from hwmad.data.encoding import Field


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The columns that a model reads, and the labels that it knows.

    Attributes
    ----------
    fields
        The columns that are read, in the order in which they are packed.
    classes
        The labels, in the order of their indices. A model that gives several signs has none.
    target
        The name of the column of labels, or None if the model was not trained on a table.
    columns
        All of the training table's columns in order, so that a file with no header can be read
        by position.
    plain_bits
        Whether each field is one bit that goes straight to an input of the network, as in an
        imported .npz. A table then holds 0 and 1, or -1 and +1.
    sample_rates
        As in `WindowDataset`.
    """

    fields: tuple[Field, ...]
    classes: tuple[str, ...]
    target: str | None
    columns: tuple[str, ...]
    plain_bits: bool = False
    sample_rates: dict[str, float] = field(default_factory=dict)
