"""Co-simulate a folded core while it is given new weights over AXI4-Lite.

Several faulty loads come first, and then a good one. Samples keep arriving all the while.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.lib.recfunctions import merge_arrays

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Codes
from hwmad.export.reloading import folding_of
from hwmad.folded.image import Register, load_writes, short_id
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.verify.compare import UNKNOWN_VALUE, Mismatch, earliest, first_mismatch, result_words
from hwmad.verify.cosim.cycles import Cycles, Episode, expect
from hwmad.verify.cosim.job import SimulationJob, Trace, Wave
from hwmad.verify.cosim.reload_cycles import (
    BUS_CYCLE,
    BusInputs,
    BusModel,
    BusOutputs,
    Contents,
    Manager,
    ScriptedManager,
    Transaction,
)
from hwmad.verify.cosim.traffic import sample_period
from hwmad.verify.cosim.words import to_integers, to_words

_MOST_ROWS = 8
_MOST_WORDS_OF_A_SHORT_LOAD = 20
_CLOCKS_PER_TRANSACTION = 10
_SPARE_CLOCKS = 50
_TLAST_CHANCE = 0.3
_NO_PAUSE_CHANCE = 0.8

# Each of these outputs is defined only while the valid pin beside it is high.
_VALID_PIN_OF = {"bresp": "bvalid", "rdata": "rvalid", "rresp": "rvalid"}


@dataclass(frozen=True, eq=False)
class Scenario:
    """The traffic on both of a folded core's buses, from one reset to the next.

    Attributes
    ----------
    episode
        The traffic on the streams.
    transactions
        The reads and writes on AXI4-Lite.
    delay
        The clocks from the reset to the first transaction.
    """

    episode: Episode
    transactions: list[Transaction]
    delay: int


class _Load(NamedTuple):
    """The words that load a model, by the register that they are written to."""

    signature: int
    data: list[int]
    crc: int


@dataclass(frozen=True, eq=False)
class ReloadJob(SimulationJob):
    """A job that loads a second model into the core, and sends the same rows in every scenario.

    In its cycles, the results of the second model are numbered after those of the core's own.
    """

    bench: ClassVar[str] = "hwmad.verify.simulators.cocotb_reload"

    @cached_property
    def second_model(self) -> Model:
        """The model that is loaded."""
        return _with_random_weights(self.model, self.seed)

    @cached_property
    def _load(self) -> _Load:
        writes = load_writes(self.second_model, folding_of(self.manifest, self.model))
        signature, *data, crc = (word for _, word in writes)
        return _Load(signature=signature, data=data, crc=crc)

    def contents(self) -> Contents:
        """What the core holds when it is switched on."""
        own_id = short_id(self.model)
        return Contents(
            signature=self._load.signature,
            words=len(self._load.data),
            model_id=own_id,
            first_rows={own_id: 0, short_id(self.second_model): self.rows},
        )

    def scenarios(self) -> Iterator[Scenario]:
        """The scenarios of the check, in order. Each finds the core as the one before left it."""
        random = np.random.default_rng(self.seed)
        load = self._load
        begin = Transaction(Register.BEGIN, load.signature)
        data = [Transaction(Register.DATA, word) for word in load.data]
        commit = Transaction(Register.COMMIT, load.crc)
        read_id = Transaction(Register.MODEL_ID)
        read_signature = Transaction(Register.BEGIN)

        good_load = [begin, *data, commit]
        corrupt_load = good_load.copy()
        position = int(random.integers(1, len(good_load) - 1))
        flipped_bit = 1 << int(random.integers(32))
        corrupt_load[position] = Transaction(Register.DATA, load.data[position - 1] ^ flipped_bit)

        # A load with the wrong signature is refused, and the core's own model stays at work.
        wrong_begin = Transaction(Register.BEGIN, load.signature ^ 1)
        yield self._scenario([wrong_begin, data[0], commit, read_signature, read_id], random)

        # A load with too few words leaves no model. A reset then interrupts the next load.
        too_few = data[:-1][:_MOST_WORDS_OF_A_SHORT_LOAD]
        yield self._scenario([begin, *too_few, commit, read_id, begin, data[0]], random)

        # That load cannot be resumed, and a corrupt one fails its CRC. The good one succeeds.
        resumed = [data[1], commit]
        yield self._scenario([*resumed, *corrupt_load, read_id, *good_load, read_id], random)

        # The new model outlasts a reset.
        yield self._scenario([read_id], random)

    def _scenario(self, transactions: list[Transaction], random: np.random.Generator) -> Scenario:
        """Put the `transactions` beside a stream of all the rows, with gaps and stalls."""
        manifest = self.manifest
        period = sample_period(manifest)

        beat = np.arange(len(self.beats), dtype=np.int32)
        ends_sample = beat % manifest.beats == manifest.beats - 1
        last = ends_sample & (random.random(len(beat)) < _TLAST_CHANCE)
        last[-1] = True

        stream_clocks = 2 * (self.rows * period + manifest.latency)
        bus_clocks = _CLOCKS_PER_TRANSACTION * len(transactions)
        clocks = stream_clocks + bus_clocks + _SPARE_CLOCKS
        offer, accept = random.random((2, clocks)) < _NO_PAUSE_CHANCE

        return Scenario(
            episode=Episode(beat=beat, last=last, offer=offer, accept=accept),
            transactions=transactions,
            delay=manifest.beats + period + 2,  # By then, samples are under way.
        )

    def expect(self, episode: Episode, contents: Contents, manager: Manager) -> Cycles:
        """The cycles of both buses, while `manager` drives AXI4-Lite during `episode`.

        `contents` is what the core holds at the start. It is updated to what it holds at the end.
        """
        bus = BusModel(contents, manager)
        stream_cycles = expect(self.manifest, episode, bus)
        bus_cycles = np.array(bus.cycles, BUS_CYCLE)
        cycles: Cycles = merge_arrays([stream_cycles, bus_cycles], flatten=True)
        return cycles

    def script(self) -> Cycles:
        """What is driven and expected on every clock of all the scenarios."""
        contents = self.contents()
        parts = []
        for scenario in self.scenarios():
            manager = ScriptedManager(scenario.transactions, delay=scenario.delay, seed=self.seed)
            parts.append(self.expect(scenario.episode, contents, manager))
        return np.concatenate(parts)

    def inputs(self, cycles: Cycles) -> dict[str, Wave]:
        """What each input port carries during `cycles`, now with those of AXI4-Lite driven too."""
        waves = super().inputs(cycles)
        widths = {port.name: port.width for port in self.manifest.ports}
        for pin in BusInputs._fields:
            port = f"s_axil_{pin}"
            values, value_index = np.unique(cycles[port], return_inverse=True)
            waves[port] = Wave(to_words(values.tolist(), widths[port]), value_index)
        return waves


def _with_random_weights(model: Model, seed: int) -> Model:
    """A model with other weights and biases, which any folded core of `model` can load."""
    random = np.random.default_rng([seed, int(short_id(model))])
    layers = []
    for layer in model.hardware.layers:
        bits = layer.weight_bits or 1
        limit = 1 << (bits - 1)
        weights = random.integers(-limit, limit, layer.weights.shape)
        if bits == 1:
            weights = 2 * weights + 1  # One-bit weights are -1 and +1, not -1 and 0.
        biases = random.integers(-limit, limit + 1, layer.units)
        layers.append(Layer(weights=weights, biases=biases, weight_bits=layer.weight_bits))
    return replace(model, integer=replace(model.hardware, layers=tuple(layers)), real=None)


def check_reload(
    job: SimulationJob, codes: Codes, run: Callable[[SimulationJob], Trace]
) -> tuple[int, str | None]:
    """Reload a folded core while a few rows stream through it.

    Parameters
    ----------
    job
        The core, and the rows from which a few are taken at even steps.
    codes
        The codes of the job's rows.
    run
        The simulator.

    Returns
    -------
    cycles : int
        How many clocks were simulated.
    failure : str or None
        What went wrong, in words, if anything did.
    """
    manifest = job.manifest
    rows = np.arange(0, job.rows, ceil_div(job.rows, _MOST_ROWS))
    beats_by_row = job.beats.reshape(job.rows, -1)
    reload_job = ReloadJob(
        model=job.model,
        manifest=manifest,
        verilog=job.verilog,
        beats=beats_by_row[rows].reshape(-1, job.beats.shape[1]),
        folder=job.folder,
        seed=job.seed,
        progress=job.progress,
    )

    _, result_port = manifest.data_ports
    own_results = result_words(job.model, codes[rows], manifest)
    second_results = result_words(reload_job.second_model, codes[rows], manifest)
    results = to_words(own_results + second_results, result_port.width)

    trace = run(reload_job)
    on_streams = first_mismatch(manifest, trace, results)
    on_bus = [_first_bus_mismatch(trace, pin) for pin in BusOutputs._fields]

    failure = None
    if mismatch := earliest([on_streams, *on_bus]):
        actual = UNKNOWN_VALUE if mismatch.actual is None else f"{mismatch.actual:#x}"
        failure = (
            f"mismatch at cycle {mismatch.cycle} of the reload: "
            f"wanted {mismatch.port} = {mismatch.wanted:#x}, but got {actual}"
        )
    elif trace.cycles["row"].max() < len(own_results):
        failure = "the reload did not end in time, so no result of the second model was compared"
    return len(trace.cycles), failure


def _first_bus_mismatch(trace: Trace, pin: str) -> Mismatch | None:
    """The first cycle on which an AXI4-Lite output differs from the cycle model."""
    cycles = trace.cycles
    if pin in _VALID_PIN_OF:
        is_defined = cycles[f"s_axil_{_VALID_PIN_OF[pin]}"] == 1
    elif pin in _VALID_PIN_OF.values():
        is_defined = np.ones(len(cycles), dtype=bool)  # A valid pin must be low in a reset too.
    else:
        is_defined = cycles["rst"] == 0

    port = f"s_axil_{pin}"
    actual = np.array(to_integers(trace.outputs[port]))
    unknown = trace.is_unknown(port)
    is_wrong = is_defined & (unknown | (actual != cycles[port]))
    if not is_wrong.any():
        return None

    cycle = int(is_wrong.argmax())
    return Mismatch(
        cycle=cycle,
        port=port,
        row=0,  # The bus carries no rows.
        wanted=int(cycles[port][cycle]),
        actual=None if unknown[cycle] else int(actual[cycle]),
    )
