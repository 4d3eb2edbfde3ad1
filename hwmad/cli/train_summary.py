"""The summary that `hwmad train` prints."""

from typing import TYPE_CHECKING

from hwmad.cli.scores import class_table, confusion_table, score_lines
from hwmad.wording import counted, hidden_in_words, joined, percent, window_in_words

if TYPE_CHECKING:
    from hwmad.learning.record import DetectorRecord, Share
    from hwmad.model.model import Model
    from hwmad.model.scan import Scan
    from hwmad.workflows.train import Trained

_MOST_SUMS_SHOWN = 4


def summary(trained: "Trained", *, size_was_searched: bool, tested: bool) -> list[str]:
    """Describe a newly trained model, as lines of text.

    Parameters
    ----------
    trained
        The model and its scores.
    size_was_searched
        Whether the number of units was left to the search.
    tested
        Whether the held-out rows came from --test.
    """
    # These import NumPy, which --help must not.
    from hwmad.cli.line import line_lines
    from hwmad.learning.metrics import leading_classes
    from hwmad.learning.record import record_of

    model = trained.model
    record = record_of(model)
    rows = "windows" if model.scan else "rows"
    lines = [
        f"Rule:     {record['rule']}",
        *(_scan_lines(model, model.scan) if model.scan else [f"Inputs:   {_inputs(model)}"]),
        *_sum_lines(model),
        f"Network:  {_layers(model)}",
        f"Weights:  {_weights(model)}",
        *line_lines(model),
    ]
    if record.get("units") == "tables":
        tables = counted(model.network.shape[-2], "lookup table")
        lines.append(f"Tables:   the hidden layers are {tables}, with one output each")

    if trained.cells is not None:
        size = counted(trained.cells, f"{trained.family} logic cell")
        if model.scan:
            size += " for the whole core"
        if "budget" in record:
            lines.append(f"Size:     {size}, of {record['budget']:,} allowed")
        elif size_was_searched:
            lines.append(f"Size:     about {size}, chosen automatically (--cells sets a budget)")
        else:
            lines.append(f"Size:     about {size}")

    if "detector" in record:
        lines += _detector_lines(record["detector"], rows)

    classes = model.classes
    scores = trained.held_out or trained.training
    leading = leading_classes(model, scores)
    lines += score_lines("Training: ", trained.training, classes, leading, rows)
    if trained.held_out is None:
        lines.append(
            f"No {rows} were held out, so the accuracy on new {rows} is unknown: "
            "--test or --holdout measures it."
        )
    else:
        heading = "Test:     " if tested else "Held out: "
        lines += score_lines(heading, trained.held_out, classes, leading, rows)
    return [*lines, *class_table(scores, classes, rows), *confusion_table(scores, classes)]


def _detector_lines(detector: "DetectorRecord", rows: str) -> list[str]:
    def expected(found: "Share", of: str) -> str:
        interval = f"{percent(found['low'])} to {percent(found['high'])}"
        return f"{percent(found['share'])} of {of} ({interval}, from {found['rows']:,} {rows})"

    return [
        f"Detector: set to catch {100 * detector['asked']:g}% of {detector['label']!r}. "
        f"On new {rows}, cross-validation expects, with 95% intervals:",
        f"          recall        {expected(detector['recall'], 'that class')}",
        f"          false alarms  {expected(detector['false_alarms'], 'the others')}",
    ]


def _inputs(model: "Model") -> str:
    from hwmad.model.analog import Reading

    columns = counted(len(model.encoding.fields), "column")
    if model.analog:
        numbers = sum(isinstance(each, Reading) for each in model.analog)
        tests = counted(len(model.analog) - numbers, "yes-or-no test")
        read = len({each.field for each in model.analog})
        return f"{counted(numbers, 'number')} and {tests}, from {read:,} of {columns}"
    cuts = model.encoding.cuts
    columns_read = len(model.encoding.fields_read)
    return f"{counted(len(cuts), 'yes-or-no test')}, made on {columns_read:,} of {columns}"


def _sum_lines(model: "Model") -> list[str]:
    """The first few sums of fields that the default rule learned."""
    from hwmad.data.sums import sum_text

    sums = () if model.analog else model.encoding.sums
    names = [field.name for field in model.encoding.fields]
    lines = [f"          {sum_text(terms, names)}" for terms in sums[:_MOST_SUMS_SHOWN]]
    if len(sums) > _MOST_SUMS_SHOWN:
        lines.append(f"          and {len(sums) - _MOST_SUMS_SHOWN:,} more")
    return ["Sums:     some tests are on these sums of the columns' codes", *lines] if sums else []


def _scan_lines(model: "Model", scan: "Scan") -> list[str]:
    read = {scan.quantities[cut.field].field for cut in scan.cuts} - {None}
    channels = counted(len(model.encoding.fields), "channel")
    tests = counted(len(scan.cuts), "yes-or-no test")
    reach = "x".join(f"{back + 1:,}" for back in scan.reach)
    unit = "pixels" if len(scan.window) == 2 else "samples"
    return [
        f"Window:   {window_in_words(scan.window, scan.hop)}",
        f"Inputs:   {tests} on each sample, made on {len(read):,} of {channels}",
        f"Taps:     {len(scan.taps):,}, which span {reach} {unit}, "
        f"and are read at {counted(scan.positions, 'position')} in a window",
    ]


def _layers(model: "Model") -> str:
    inputs, *hidden, outputs = (model.real or model.network).shape
    return f"{counted(inputs, 'input')}, {hidden_in_words(hidden)}, {counted(outputs, 'output')}"


def _weights(model: "Model") -> str:
    layers = model.network.layers
    if model.real and model.integer and model.analog:
        from hwmad.learning.quantization.widths import widest_weights

        count = f"{model.real.connection_count:,}, rounded to {widest_weights(model)}-bit integers"
        return f"{count}, with a power of two for the scale of each input"
    count = f"{model.network.connection_count:,} that are not zero"
    if model.integer is None:
        return f"{count}, as real numbers (`hwmad quantize` makes them integers)"

    *hidden, output = [f"{layer.weight_bits}-bit" for layer in layers]
    if all(width == output for width in hidden):
        return f"{count}, as {output} integers"
    where = "the hidden layer" if len(hidden) == 1 else "the hidden layers"
    widths = hidden[0] if len(set(hidden)) == 1 else joined(hidden)
    return f"{count}, as {widths} integers in {where} and {output} in the outputs"
