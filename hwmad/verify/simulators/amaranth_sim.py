"""Run the Amaranth design from which the Verilog is made, in Amaranth's own simulator."""

from typing import Any

from amaranth import Cat
from amaranth.sim import Simulator

from hwmad.errors import HwmadError
from hwmad.export.design import code_digest, make_design, top_component
from hwmad.gateware.widths import check_width
from hwmad.targets import find_target
from hwmad.verify.cosim.job import SimulationJob, Trace
from hwmad.verify.cosim.words import to_integers, to_words


def run(job: SimulationJob) -> Trace:
    manifest = job.manifest
    if not find_target(manifest.family).is_portable:
        raise HwmadError(
            f"Amaranth's simulator cannot run {manifest.family} primitives: choose another simulator"
        )
    widest = max(manifest.input_width, manifest.data_ports[0].width)
    check_width(widest, "in Amaranth's simulator, the input", "choose another simulator")
    # This simulator cannot read Verilog, so it may speak for a file only if the design that it runs gives that file.
    if (
        code_digest(job.verilog.read_text(encoding="utf-8"))
        != make_design(job.model, manifest.options).manifest.verilog_digest
    ):
        raise HwmadError(
            "this model gives other Verilog, and Amaranth's simulator cannot read a file: choose another simulator"
        )
    top, cycles = top_component(job.model, manifest.options), job.script()
    inputs = [
        (getattr(top, port), to_integers(values), index)
        for port, (values, index) in job.inputs(cycles).items()
    ]
    seen: dict[Any, list[int]] = {port: [] for port in manifest.ports if port.direction == "output"}

    async def bench(context: Any) -> None:
        pins = Cat(signal for signal, _, _ in inputs)
        for cycle in range(len(cycles)):
            word = 0
            for signal, values, index in reversed(inputs):
                word = word << len(signal) | values[index[cycle]] & (1 << len(signal)) - 1
            context.set(pins, word)
            for port, values in seen.items():
                values.append(context.get(getattr(top, port.name)))
            if manifest.is_stream:
                await context.tick()
            job.progress("Simulating the Amaranth design", cycle / len(cycles))

    simulator = Simulator(top)
    if manifest.is_stream:
        simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return Trace(cycles, {port.name: to_words(values, port.width) for port, values in seen.items()})
