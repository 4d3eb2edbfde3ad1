"""Co-simulate a folded core while it is reloaded, badly and then well, under traffic on both of its buses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.lib.recfunctions import merge_arrays
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.export.reloading import folding_of
from hwmad.folded.folding import ceil_div
from hwmad.folded.image import Register, load_writes, short_id
from hwmad.model.model import Model
from hwmad.model.network import Layer
from hwmad.verify.compare import Mismatch, first_mismatch, result_words
from hwmad.verify.cosim.cycles import Cycles, Episode, expect
from hwmad.verify.cosim.job import SimulationJob, Trace
from hwmad.verify.cosim.reload_cycles import (
    BUS_CYCLE,
    Bus,
    BusAnswer,
    Contents,
    Driven,
    Manager,
    Transaction,
    scripted,
)
from hwmad.verify.cosim.traffic import sample_period
from hwmad.verify.cosim.words import WordRows, to_integers, to_words

_ROWS = 8
_CLOCKS_A_TRANSACTION = 10


@dataclass(frozen=True, eq=False)
class Scene:
    """An episode of the stream, in which the `transactions` begin `delay` clocks after the reset."""

    episode: Episode
    transactions: list[Transaction]
    delay: int


@dataclass(frozen=True, eq=False)
class ReloadJob(SimulationJob):
    """The results of `other`, the model that is loaded, are numbered after those of the core's own."""

    bench: ClassVar[str] = "hwmad.verify.simulators.cocotb_reload"

    @cached_property
    def other(self) -> Model:
        return random_sibling(self.model, self.seed)

    @cached_property
    def _writes(self) -> list[Transaction]:
        return list(load_writes(self.other, folding_of(self.manifest, self.model)))

    def contents(self) -> Contents:
        """The core as it is switched on."""
        own = short_id(self.model)
        return Contents(
            self._writes[0][1] or 0,
            len(self._writes) - 2,
            own,
            {own: 0, short_id(self.other): self.rows},
        )

    def scenes(self) -> Iterator[Scene]:
        random = np.random.default_rng(self.seed)
        (_, signature), *data, commit = good = self._writes
        begin, ask = good[0], (Register.MODEL_ID, None)
        corrupt, at = good.copy(), int(random.integers(1, len(good) - 1))
        corrupt[at] = Register.DATA, (good[at][1] or 0) ^ 1 << int(random.integers(32))
        refused = [
            (Register.BEGIN, (signature or 0) ^ 1),
            data[0],
            commit,
            (Register.BEGIN, None),
            ask,
        ]
        cut_short = [begin, *data[:-1][:20], commit, ask, begin, data[0]]
        scripts: list[list[Transaction]] = [
            refused,
            cut_short,
            [data[1], commit, *corrupt, ask, *good, ask],
            [ask],
        ]
        for transactions in scripts:
            yield self._scene(transactions, random)

    def _scene(self, transactions: list[Transaction], random: np.random.Generator) -> Scene:
        manifest, period = self.manifest, sample_period(self.manifest)
        beat = np.arange(len(self.beats), dtype=np.int32)
        last = (beat % manifest.beats == manifest.beats - 1) & (random.random(len(beat)) < 0.3)
        last[-1] = True
        clocks = (
            2 * (self.rows * period + manifest.latency)
            + _CLOCKS_A_TRANSACTION * len(transactions)
            + 50
        )
        offer, accept = random.random((2, clocks)) < 0.8
        # By then, samples are under way.
        return Scene(Episode(beat, last, offer, accept), transactions, manifest.beats + period + 2)

    def expect(self, episode: Episode, contents: Contents, manager: Manager) -> Cycles:
        bus = Bus(contents, manager)
        stream = expect(self.manifest, episode, bus)
        cycles: Cycles = merge_arrays([stream, np.array(bus.cycles, BUS_CYCLE)], flatten=True)
        return cycles

    def script(self) -> Cycles:
        contents = self.contents()
        managed = (
            (scene, scripted(scene.transactions, delay=scene.delay, seed=self.seed))
            for scene in self.scenes()
        )
        return np.concatenate(
            [self.expect(scene.episode, contents, manager) for scene, manager in managed]
        )

    def inputs(self, cycles: Cycles) -> dict[str, tuple[WordRows, NDArray[np.integer]]]:
        inputs = super().inputs(cycles)
        for port in (f"s_axil_{pin}" for pin in Driven._fields):
            values, index = np.unique(cycles[port], return_inverse=True)
            inputs[port] = to_words(values.tolist(), 8 * inputs[port][0].shape[1]), index
        return inputs


def random_sibling(model: Model, seed: int) -> Model:
    """A model with other weights, which any folded core of `model` can load."""
    random, layers = np.random.default_rng([seed, int(short_id(model))]), []
    for layer in model.hardware.layers:
        top = 1 << (layer.weight_bits or 1) - 1
        weights = random.integers(-top, top, layer.weights.shape)
        weights = 2 * weights + 1 if top == 1 else weights
        layers.append(
            Layer(weights, random.integers(-top, top + 1, layer.units), layer.weight_bits)
        )
    return replace(model, integer=replace(model.hardware, layers=tuple(layers)), real=None)


def check_reload(
    job: SimulationJob, codes: Codes, run: Callable[[SimulationJob], Trace]
) -> tuple[int, str | None]:
    """Run some of the job's rows, whose codes are `codes`, through a reload. Returns the cycles and any failure."""
    manifest = job.manifest
    rows = np.arange(0, job.rows, ceil_div(job.rows, _ROWS))
    beats = job.beats.reshape(job.rows, -1)[rows].reshape(-1, job.beats.shape[1])
    reloading = ReloadJob(
        job.model, manifest, job.verilog, beats, job.folder, job.seed, job.progress
    )
    words = [
        word
        for model in (job.model, reloading.other)
        for word in result_words(model, codes[rows], manifest)
    ]
    trace = run(reloading)
    found = [
        first_mismatch(manifest, trace, to_words(words, manifest.data_ports[1].width)),
        *_bus_mismatches(trace),
    ]
    failure = None
    if first := min(filter(None, found), key=lambda mismatch: mismatch.cycle, default=None):
        actual = "an unknown value (X or Z)" if first.actual is None else f"{first.actual:#x}"
        failure = f"mismatch at cycle {first.cycle} of the reload: wanted {first.port} = {first.wanted:#x}, but got {actual}"
    elif trace.cycles["row"].max() < len(rows):
        failure = "the reload did not end in time, so no result of the second model was compared"
    return len(trace.cycles), failure


def _bus_mismatches(trace: Trace) -> Iterator[Mismatch]:
    valid_with = {"bresp": "bvalid", "rdata": "rvalid", "rresp": "rvalid"}
    for pin in BusAnswer._fields:
        port, cycles = f"s_axil_{pin}", trace.cycles
        seen, unknown = (
            np.array(to_integers(trace.outputs[port])),
            trace.unknown.get(port, np.zeros(len(cycles), bool)),
        )
        matters = (
            cycles[f"s_axil_{valid_with[pin]}"] == 1 if pin in valid_with else cycles["rst"] == 0
        )
        matters |= pin in valid_with.values()  # These are low in a reset too.
        for cycle in np.flatnonzero(matters & (unknown | (seen != cycles[port])))[:1].tolist():
            yield Mismatch(
                cycle,
                port,
                0,
                int(cycles[port][cycle]),
                None if unknown[cycle] else int(seen[cycle]),
            )
