"""A model as an Amaranth component, with all of its Adalines in parallel."""

from typing import Self

from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan
from hwmad.circuit.scanning.machine import plan_machine
from hwmad.errors import HwmadError
from hwmad.gateware.gather import field_bits
from hwmad.gateware.logic import Logic
from hwmad.gateware.madaline import Madaline
from hwmad.gateware.scanning.datapath import ScanningDatapath
from hwmad.gateware.stream import Datapath, StreamShell
from hwmad.model.model import Model


class CoreBase:
    """What all three kinds of core share: each is built from a model and one `CoreOptions`.

    A core's constructor only gathers its keywords into a `CoreOptions`, which validates them.
    Code that already has one calls `from_options`.
    """

    @classmethod
    def from_options(cls, model: Model, options: CoreOptions) -> Self:
        """The core of `model`. It ignores those `options` that its constructor does not take."""
        core = cls.__new__(cls)
        core._build(model, options)
        return core

    def _build(self, model: Model, options: CoreOptions) -> None:
        """Plan the core, and initialize the component."""
        raise NotImplementedError


class Core(CoreBase, StreamShell):
    """A pipelined classifier with a stream in and a stream out, in the `sync` domain.

    Its latency is `stages` clocks, from a sample's last beat being taken to its result being
    offered. It takes a beat on every clock unless `o` is stalled. `StreamShell` gives the rules of
    the handshake.

    A scanning model's core gives one result for each window, `latency` clocks after its last
    sample. `i.payload.last` ends a recording, and drops any partial window.

    Parameters
    ----------
    model
        The model to compute. It must have integer weights.
    family
        The FPGA family whose primitives to use. "generic" uses none.
    stages
        The pipeline stages, at least 1. By default, one for each layer and one more. For a
        scanning model, the stages of its network alone.
    bus_width
        Take each sample in beats of this many bits, a multiple of 8. By default a sample is one
        beat.
    scores
        Add the last layer's sums to each result.
    style
        "small" for planned logic, or "plain" for a `Madaline`, which uses no primitives.
    framing
        For a model that scans images, "video": `i.payload.user` then starts a frame, and
        `i.payload.last` ends a line.

    Attributes
    ----------
    i : In(stream)
        The samples. `i.payload.data` is the packed fields, or one beat of them.
    o : Out(stream)
        The results. `o.payload.data` is the class index or the output units' signs, with any
        scores above them. `o.payload.last` repeats the sample's `i.payload.last`.
    framing_error : Out(1)
        High from a `last` in the middle of a sample, or from a broken frame, until reset.
    latency, interval, beats
        As in `StreamShell`.
    circuit
        The planned logic, or None in the plain style or for a scanning model.
    machine
        For a scanning model, the core's registers and its planned logic. Otherwise None.
    """

    def __init__(
        self,
        model: Model,
        *,
        family: str = CoreOptions.family,
        stages: int | None = None,
        bus_width: int | None = None,
        scores: bool = False,
        style: str = CoreOptions.style,
        framing: str | None = None,
    ) -> None:
        options = CoreOptions(
            family=family,
            stages=stages,
            bus_width=bus_width,
            scores=scores,
            style=style,
            framing=framing,
        )
        self._build(model, options)

    def _build(self, model: Model, options: CoreOptions) -> None:
        options.check_suits(model)
        self.circuit = None
        self.machine = None
        if model.scan:
            self.machine = plan_machine(model, options)
            scanning = ScanningDatapath(self.machine)
            super().__init__(scanning, latency=self.machine.latency, used_inputs=())
            return

        stages = options.stages_for(model)
        if stages == 0:
            raise HwmadError(
                "a streaming core needs at least one stage: for none, use CombinationalCore"
            )

        if options.is_plain:
            datapath: Datapath = Madaline(model, stages=stages, scores=options.scores)
            used_inputs = field_bits(model.encoding, model.encoding.fields_read)
        else:
            self.circuit = plan(model, family=options.family, stages=stages, scores=options.scores)
            datapath = Logic(self.circuit)
            used_inputs = self.circuit.used_inputs
        super().__init__(
            datapath, latency=stages, used_inputs=used_inputs, bus_width=options.bus_width
        )


class CombinationalCore(CoreBase, Logic):
    """A classifier with no clock. Its latency is 0: `y` follows every change of `x`.

    Parameters
    ----------
    model
        The model to compute. It must have integer weights.
    family
        The FPGA family whose primitives to use. "generic" uses none.
    scores
        Add the last layer's sums to the result.

    Attributes
    ----------
    x : In(model.encoding.width)
        The packed fields.
    y : Out
        The class index or the output units' signs, with any scores above them.
    circuit
        The planned logic.
    """

    def __init__(
        self, model: Model, *, family: str = CoreOptions.family, scores: bool = False
    ) -> None:
        self._build(model, CoreOptions(family=family, scores=scores))

    def _build(self, model: Model, options: CoreOptions) -> None:
        super().__init__(plan(model, family=options.family, stages=0, scores=options.scores))
