"""Hold what a simulator saw against the cycle model and the software model."""

from dataclasses import dataclass

import numpy as np

from hwmad.data.encoding import Codes
from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.model.output import output_words
from hwmad.verify.cosim.cycles import EXPECTED, LOW_IN_RESET
from hwmad.verify.cosim.job import Trace
from hwmad.verify.cosim.words import WordRows, to_integers


@dataclass(frozen=True)
class Mismatch:
    """`row` is the index of the row whose result was due, or else next due. `actual` is None if it had an X or Z."""

    cycle: int
    port: str
    row: int
    wanted: int
    actual: int | None


def result_words(model: Model, codes: Codes, manifest: Manifest) -> list[int]:
    return output_words(model, codes, layout=manifest.output)


def expected_outputs(manifest: Manifest, trace: Trace, results: WordRows) -> dict[str, WordRows]:
    """What each output that the model knows of must show. `results` has the output word of each row."""
    ports = {port.name for port in manifest.ports}
    expected = {pin: trace.cycles[pin][:, None] for pin in EXPECTED if pin in ports}
    return expected | {manifest.data_ports[1].name: results[trace.cycles["row"]]}


def first_mismatch(manifest: Manifest, trace: Trace, results: WordRows) -> Mismatch | None:
    rows = trace.cycles["row"]
    payload = ("m_axis_tlast", manifest.data_ports[1].name)
    found = []
    for port, wanted in expected_outputs(manifest, trace, results).items():
        unknown = trace.unknown.get(port, np.zeros(len(rows), dtype=bool))
        matters = (
            rows >= 0 if port in payload else (trace.cycles["rst"] == 0) | (port in LOW_IN_RESET)
        )
        wrong = matters & (unknown | (trace.outputs[port] != wanted).any(axis=1))
        if wrong.any():
            cycle = int(wrong.argmax())
            due = rows[cycle:][rows[cycle:] >= 0]
            good, seen = to_integers(np.stack([wanted[cycle], trace.outputs[port][cycle]]))
            row = int(due[0]) if len(due) else max(0, int(rows.max()))
            found.append(Mismatch(cycle, port, row, good, None if unknown[cycle] else seen))
    return min(found, key=lambda mismatch: mismatch.cycle, default=None)


def rows_seen(trace: Trace) -> int:
    """How many different rows had their result compared."""
    rows = trace.cycles["row"]
    return len(np.unique(rows[rows >= 0]))
