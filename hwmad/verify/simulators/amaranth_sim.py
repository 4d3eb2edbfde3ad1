"""Run the Amaranth design from which the Verilog is made, in Amaranth's own simulator."""

from typing import Any

from amaranth import Cat
from amaranth.sim import Simulator

from hwmad.errors import HwmadError
from hwmad.export.design import code_digest, make_design, top_component
from hwmad.gateware.widths import check_width
from hwmad.verify.cosim.job import SimulationJob, Trace
from hwmad.verify.cosim.words import to_integers, to_words

_CLOCK_SECONDS = 1e-8


def run(job: SimulationJob) -> Trace:
    """Make the design of `job` again from its model, and simulate that."""
    _check_can_run(job)
    manifest = job.manifest
    top = top_component(job.model, manifest.options)
    cycles = job.script()

    waves = job.inputs(cycles)
    signals = {name: getattr(top, name) for name in waves}
    values = {name: to_integers(wave.values) for name, wave in waves.items()}
    outputs = [port for port in manifest.ports if port.direction == "output"]
    seen: dict[str, list[int]] = {port.name: [] for port in outputs}

    def packed_inputs(cycle: int) -> int:
        word = 0
        for name in reversed(waves):
            width = len(signals[name])
            value = values[name][waves[name].value_index[cycle]]
            word = (word << width) | (value & ((1 << width) - 1))
        return word

    async def bench(context: Any) -> None:
        # The design settles after every `set`, so all inputs are set at once.
        all_inputs = Cat(signals.values())
        for cycle in range(len(cycles)):
            context.set(all_inputs, packed_inputs(cycle))
            for name, history in seen.items():
                history.append(context.get(getattr(top, name)))
            if manifest.is_stream:
                await context.tick()
            job.progress("Simulating the Amaranth design", cycle / len(cycles))

    simulator = Simulator(top)
    if manifest.is_stream:
        simulator.add_clock(_CLOCK_SECONDS)
    simulator.add_testbench(bench)
    simulator.run()
    return Trace(
        cycles=cycles,
        outputs={port.name: to_words(seen[port.name], port.width) for port in outputs},
    )


def _check_can_run(job: SimulationJob) -> None:
    manifest = job.manifest
    if not manifest.options.is_portable:
        raise HwmadError(
            f"Amaranth's simulator cannot run {manifest.family} primitives: "
            "choose another simulator"
        )

    sample_port, _ = manifest.data_ports
    widest = max(manifest.input_width, sample_port.width)
    check_width(widest, "in Amaranth's simulator, the input", "choose another simulator")

    # This simulator cannot read Verilog. Its result says something about a file only if the design
    # that it runs would be emitted as that very file.
    on_disk = code_digest(job.verilog.read_text(encoding="utf-8"))
    from_model = make_design(job.model, manifest.options).manifest.verilog_digest
    if on_disk != from_model:
        raise HwmadError(
            "this model gives other Verilog, and Amaranth's simulator cannot read a file: "
            "choose another simulator"
        )
