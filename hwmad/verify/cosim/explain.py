"""A mismatch in words."""

from contextlib import suppress

from hwmad.data.encoding import Codes
from hwmad.errors import HwmadError
from hwmad.verify.compare import UNKNOWN_VALUE, Mismatch
from hwmad.verify.cosim.job import SimulationJob

_MOST_HEX_DIGITS = 64


def explain(job: SimulationJob, mismatch: Mismatch, codes: Codes, data_rows: int) -> str:
    """Describe a mismatch to the user, in up to three lines. Rows are counted from 1.

    Parameters
    ----------
    job
        The simulation that went wrong.
    mismatch
        Its first mismatch.
    codes
        The rows that it ran.
    data_rows
        How many of those rows, from the first, are the user's. The rest were generated.
    """
    row = mismatch.row
    lines = [_headline(job, mismatch, "row", data_rows)]
    _, result_port = job.manifest.data_ports
    if mismatch.port == result_port.name:
        (sample,) = job.model.encoding.pack(codes[row : row + 1])
        if sample < 16**_MOST_HEX_DIGITS:
            lines.append(f"that row's packed fields are {sample:#x}")
        if unit := _faulty_unit(job, sample):
            lines.append(f"the first difference is in {unit}")
    return "\n".join(lines)


def explain_window(job: SimulationJob, mismatch: Mismatch, data_windows: int) -> str:
    """Describe a `mismatch` in the `job` of a scanning core, whose `row` counts windows.

    The first `data_windows` are the user's.
    """
    return _headline(job, mismatch, "window", data_windows)


def _headline(job: SimulationJob, mismatch: Mismatch, noun: str, from_data: int) -> str:
    row = mismatch.row
    place = (
        f"data {noun} {row + 1}" if row < from_data else f"generated {noun} {row - from_data + 1}"
    )
    _, result_port = job.manifest.data_ports
    is_result = mismatch.port == result_port.name
    wanted = _describe_value(job, mismatch.wanted, is_result)
    actual = _describe_value(job, mismatch.actual, is_result)
    return (
        f"mismatch at cycle {mismatch.cycle}, {place}: "
        f"wanted {mismatch.port} = {wanted}, but got {actual}"
    )


def _faulty_unit(job: SimulationJob, sample: int) -> str | None:
    """Where the Verilog first departs from the model on this sample, if that can be found."""
    # The prover is slow to import, and a run that passes does not need it.
    from hwmad.verify.netlist.netlist import read_netlist
    from hwmad.verify.proof.locate import first_difference

    with suppress(HwmadError):
        netlist = read_netlist(job.verilog, job.manifest.name)
        return first_difference(job.model, job.manifest, netlist, sample)
    return None


def _describe_value(job: SimulationJob, value: int | None, is_result: bool) -> str:
    if value is None:
        return UNKNOWN_VALUE
    if not is_result:
        return str(value)

    classes = job.model.classes
    decision = value % (1 << job.manifest.output.decision_width)
    if decision < len(classes):
        return f"{value:#x} (class {classes[decision]!r})"
    return f"{value:#x}"
