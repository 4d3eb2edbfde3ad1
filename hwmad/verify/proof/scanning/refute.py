"""Look for a stream on which a scanning core fails in simulation. Nothing here is trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Codes
from hwmad.export.manifest import Manifest
from hwmad.model.model import Model
from hwmad.verify.compare import Mismatch, first_mismatch
from hwmad.verify.cosim.corner_windows import corner_windows
from hwmad.verify.cosim.cycles import Cycles
from hwmad.verify.cosim.scan_job import ScanJob
from hwmad.verify.cosim.scan_traffic import Run, scan_run
from hwmad.verify.cosim.traffic import full_rate_episode
from hwmad.verify.cosim.words import to_integers
from hwmad.verify.framing import Framing
from hwmad.verify.netlist.structure import Netlist
from hwmad.verify.proof.findings import Proof
from hwmad.verify.proof.scanning.control import Pins
from hwmad.verify.simulators.bit_parallel import play

_SEEDS = 3


def refutation(
    model: Model,
    manifest: Manifest,
    netlist: Netlist,
    moves: Sequence[Pins],
    unproved: tuple[str, ...],
) -> Proof | None:
    """The verdict "refuted", with these `unproved` claims, if the `netlist` is seen to be wrong.

    It is held against its `model` and `manifest`: first on the `moves` after which its control
    seemed to fail, if there are any, and then on what co-simulation sends.
    """
    for run in _runs(model, manifest, moves):
        job = ScanJob.of(model, manifest, run)
        cycles, mismatch = _simulate(job, netlist)
        if mismatch is None:
            continue

        # The episode that failed makes a much shorter stream, if it fails from power-up too.
        episode = run.episodes[int(cycles["rst"][: mismatch.cycle + 1].sum()) - 1]
        alone = replace(job, run=replace(run, episodes=(episode,)))
        own_cycles, own_mismatch = _simulate(alone, netlist)
        if own_mismatch:
            cycles, mismatch = own_cycles, own_mismatch

        waves = job.inputs(cycles[: mismatch.cycle + 1])
        return Proof(
            verdict="refuted",
            module=netlist.name,
            unproved=unproved,
            input=_in_hex(model, job.windows(np.array([mismatch.row]))[0]),
            mismatch=replace(mismatch, row=0),
            stream={port: tuple(to_integers(wave.on_each_cycle())) for port, wave in waves.items()},
        )
    return None


def _runs(model: Model, manifest: Manifest, moves: Sequence[Pins]) -> Iterator[Run]:
    assert model.scan
    framing = Framing.of(model.scan, manifest.framing)
    for seed in range(_SEEDS):
        windows = corner_windows(model, model.scan, seed)
        if moves and seed == 0:
            yield _run_of(manifest, framing, moves, windows)
        yield scan_run(manifest, framing, (), windows, seed)


def _run_of(manifest: Manifest, framing: Framing, moves: Sequence[Pins], windows: Codes) -> Run:
    """A run that begins with these moves. The samples do not matter to the control."""
    # One beat more, which is never sent, gives the data input a value after the last.
    beats = [*(pins for pins in moves if pins.valid), moves[-1]]
    _, last, user = np.array(beats).T
    full_rate = full_rate_episode(manifest, np.arange(len(moves)))
    offer = np.zeros_like(full_rate.offer)
    offer[: len(moves)] = [pins.valid for pins in moves]

    beat = np.arange(len(beats), dtype=np.int32)
    episode = replace(full_rate, beat=beat, last=last, user=user, offer=offer, framing=framing)
    shape = (len(beats) + framing.samples, windows.shape[-1])
    return Run(np.resize(windows, shape), (episode,), data_beats=0)


def _simulate(job: ScanJob, netlist: Netlist) -> tuple[Cycles, Mismatch | None]:
    trace = play(job, netlist)
    return trace.cycles, first_mismatch(job.manifest, trace, job.results(trace.cycles))


def _in_hex(model: Model, window: Codes) -> str:
    width = model.encoding.width
    word = sum(
        sample << (place * width) for place, sample in enumerate(model.encoding.pack(window))
    )
    return f"0x{word:0{ceil_div(width * len(window), 4)}x}"
