"""Phrases that the report and the demo share. Nothing heavy is imported here."""


def shape_in_words(shape: tuple[int, ...]) -> str:
    """A sentence that describes a network, whose `shape` is as `Network.shape` gives it."""
    inputs, *hidden, outputs = shape
    if not hidden:
        layers = "no hidden layer"
    elif len(hidden) == 1:
        layers = f"a hidden layer of {_counted(hidden[0], 'unit')}"
    else:
        *earlier, last = map(str, hidden)
        layers = f"hidden layers of {', '.join(earlier)} and {last} units"
    return (
        f"The network makes {_counted(inputs, 'yes-or-no test')} on each row. "
        f"It has {layers}, and {_counted(outputs, 'output unit')}."
    )


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
