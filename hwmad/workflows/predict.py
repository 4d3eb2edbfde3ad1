"""Run rows through a model's fields: to labels, or to the words that the core takes."""

from dataclasses import dataclass

from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.model.file import ModelSource, as_model
from hwmad.model.rows import load_rows


@dataclass(frozen=True)
class Predictions:
    """A label for each row, and by field the values that were saturated or of an unseen category."""

    labels: list[str]
    out_of_range: dict[str, int]
    unseen: dict[str, int]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Words:
    """The value of port `x`, `width` bits wide, for each row."""

    words: list[int]
    width: int
    out_of_range: dict[str, int]
    unseen: dict[str, int]
    notes: tuple[str, ...]

    @property
    def hex(self) -> list[str]:
        """All of one length, as Verilog's `$readmemh` reads them."""
        digits = -(-self.width // 4)
        return [f"{word:0{digits}x}" for word in self.words]


def predict(
    model: ModelSource, data: DataSource, *, table: TableOptions = TableOptions()
) -> Predictions:
    """Label each row exactly as the hardware would."""
    model = as_model(model)
    rows = load_rows(model, data, table)
    return Predictions(
        model.labels(model.decide(rows.codes)), rows.out_of_range, rows.unseen, rows.notes
    )


def encode(model: ModelSource, data: DataSource, *, table: TableOptions = TableOptions()) -> Words:
    """Scale, saturate and pack each row."""
    model = as_model(model)
    rows = load_rows(model, data, table)
    return Words(
        model.encoding.pack(rows.codes),
        model.encoding.width,
        rows.out_of_range,
        rows.unseen,
        rows.notes,
    )
