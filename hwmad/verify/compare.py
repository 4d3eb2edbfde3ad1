"""Compare what a simulator saw with the cycle model and the software model."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.model.output import output_words
from hwmad.verify.cosim.cycles import EXPECTED, LOW_IN_RESET, NO_ROW, Cycles
from hwmad.verify.cosim.job import Trace
from hwmad.verify.cosim.words import WordRows, to_integers

UNKNOWN_VALUE = "an unknown value (X or Z)"
"""How messages describe a `Mismatch.actual` of None."""


@dataclass(frozen=True)
class Mismatch:
    """An output that did not show what it should.

    Attributes
    ----------
    cycle
        The clock on which it happened, counted from 0.
    port
        The name of the output.
    row
        The index of the row whose result was due on that clock, or else was due next.
    wanted
        The value that the output should have had.
    actual
        The value that it had, or None if one of its bits was X or Z.
    """

    cycle: int
    port: str
    row: int
    wanted: int
    actual: int | None


def result_words(model: Model, codes: Codes, manifest: Manifest) -> list[int]:
    """What a core must put on its data output, according to the software model.

    Parameters
    ----------
    model
        The model that the core was emitted from.
    codes
        The rows, as the codes of their fields.
    manifest
        The core's manifest, which says how a result is laid out in a word.

    Returns
    -------
    list of int
        The output word of each row.
    """
    return output_words(model, codes, layout=manifest.output)


def expected_outputs(manifest: Manifest, trace: Trace, results: WordRows) -> dict[str, WordRows]:
    """What the data output and the streams' control outputs should show on each cycle.

    Parameters
    ----------
    manifest
        The core's ports.
    trace
        The simulation, whose cycles say what was expected when.
    results
        The output word of each row. On a cycle with no result due, the word given means nothing.
    """
    ports = {port.name for port in manifest.ports}
    expected = {pin: trace.cycles[pin][:, None] for pin in EXPECTED if pin in ports}
    _, result_port = manifest.data_ports
    expected[result_port.name] = results[trace.cycles["row"]]
    return expected


def first_mismatch(manifest: Manifest, trace: Trace, results: WordRows) -> Mismatch | None:
    """The earliest difference from `expected_outputs`, which has the same parameters."""
    mismatches = []
    for port, wanted in expected_outputs(manifest, trace, results).items():
        actual = trace.outputs[port]
        unknown = trace.is_unknown(port)
        differs = unknown | (actual != wanted).any(axis=1)
        is_wrong = differs & _is_defined(manifest, trace.cycles, port)
        if not is_wrong.any():
            continue

        cycle = int(is_wrong.argmax())
        wanted_value, actual_value = to_integers(np.stack([wanted[cycle], actual[cycle]]))
        mismatch = Mismatch(
            cycle=cycle,
            port=port,
            row=_row_due(trace.cycles, cycle),
            wanted=wanted_value,
            actual=None if unknown[cycle] else actual_value,
        )
        mismatches.append(mismatch)
    return earliest(mismatches)


def earliest(mismatches: Iterable[Mismatch | None]) -> Mismatch | None:
    """Of the `mismatches` that are not None, the first with the lowest cycle."""
    return min(filter(None, mismatches), key=lambda mismatch: mismatch.cycle, default=None)


def rows_seen(trace: Trace) -> int:
    """How many different rows had their result compared in `trace`."""
    rows = trace.cycles["row"]
    return len(np.unique(rows[rows != NO_ROW]))


def _is_defined(manifest: Manifest, cycles: Cycles, port: str) -> NDArray[np.bool_]:
    """For each cycle, whether the core promises anything about this output."""
    _, result_port = manifest.data_ports
    if port in (result_port.name, "m_axis_tlast"):
        return np.asarray(cycles["row"] != NO_ROW)
    if port in LOW_IN_RESET:
        return np.ones(len(cycles), dtype=bool)
    return np.asarray(cycles["rst"] == 0)


def _row_due(cycles: Cycles, cycle: int) -> int:
    """The row whose result is due on this cycle or next. After the last result, the last row."""
    from_now = cycles["row"][cycle:]
    still_due = from_now[from_now != NO_ROW]
    if len(still_due):
        return int(still_due[0])
    return max(0, int(cycles["row"].max()))
