"""A mismatch in words."""

from contextlib import suppress

from hwmad.data.encoding import Codes
from hwmad.errors import HwmadError
from hwmad.verify.compare import Mismatch
from hwmad.verify.cosim.job import SimulationJob

_MOST_DIGITS = 64


def explain(job: SimulationJob, mismatch: Mismatch, codes: Codes, data_rows: int) -> str:
    """Rows are counted from 1. The first `data_rows` of `codes` are the user's."""
    row = mismatch.row
    place = f"data row {row + 1}" if row < data_rows else f"generated row {row - data_rows + 1}"
    is_result = mismatch.port == job.manifest.data_ports[1].name
    wanted, actual = (_value(job, value, is_result) for value in (mismatch.wanted, mismatch.actual))
    lines = [
        f"mismatch at cycle {mismatch.cycle}, {place}: wanted {mismatch.port} = {wanted}, but got {actual}"
    ]
    (word,) = job.model.encoding.pack(codes[row : row + 1])
    if is_result and word < 16**_MOST_DIGITS:
        lines.append(f"that row's packed fields are {word:#x}")
    if is_result and (where := _faulty_unit(job, word)):
        lines.append(f"the first difference is in {where}")
    return "\n".join(lines)


def _faulty_unit(job: SimulationJob, word: int) -> str | None:
    from hwmad.verify.netlist.netlist import read_netlist
    from hwmad.verify.proof.locate import first_difference

    with suppress(HwmadError):
        return first_difference(
            job.model, job.manifest, read_netlist(job.verilog, job.manifest.name), word
        )
    return None


def _value(job: SimulationJob, value: int | None, is_result: bool) -> str:
    if value is None:
        return "an unknown value (X or Z)"
    if not is_result:
        return str(value)
    classes, index = job.model.classes, value % (1 << job.manifest.output.decision_width)
    return f"{value:#x} (class {classes[index]!r})" if index < len(classes) else f"{value:#x}"
