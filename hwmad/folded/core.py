"""A model as a folded core: a few Adalines for each layer, and weights that can be reloaded."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan_encoder
from hwmad.errors import HwmadError
from hwmad.folded.engine import Engine
from hwmad.folded.folding import Folding
from hwmad.folded.folding import fold as plan_folding
from hwmad.folded.image import RamImage
from hwmad.folded.loader import Loader
from hwmad.gateware.core import CoreBase
from hwmad.gateware.logic import Logic
from hwmad.gateware.stream import StreamShell
from hwmad.gateware.widths import check_width
from hwmad.model.model import Model
from hwmad.targets import find_target


class FoldedLogic(Component):
    """A folded core without its handshake: the encoder, an engine for each layer, and the loader.

    It is a `PacedDatapath`. Counting only clocks with `en` high, its latency is `folding.latency`
    clocks, and it can take a sample every `folding.interval` clocks.

    Parameters
    ----------
    model
        The model whose weights the memories start with.
    folding
        How each layer is folded.
    family
        The FPGA family to plan the logic for.

    Attributes
    ----------
    x : In(model.encoding.width)
        The packed fields.
    start : In(1)
        Reads `x`. It may be raised only while `ready` is high.
    en : In(1)
        The clock enable of everything but the loader.
    ready : Out(1)
        Low while a write to the loader waits, and while the memories hold no whole model.
    y : Out(folding.layout.width)
        The result.
    loader
        The `Loader` of the engines' memories.
    used_inputs
        The bits of `x` that the encoder reads.
    """

    def __init__(self, model: Model, folding: Folding, family: str) -> None:
        _check_register_widths(folding)
        self._folding = folding
        self._encoder = plan_encoder(model.encoding, find_target(family).fabric)
        self.used_inputs = self._encoder.used_inputs

        image = RamImage.of(model, folding)
        self._engines = [
            Engine(layer, banks, family=family)
            for layer, banks in zip(folding.layers[:-1], image.banks[:-1], strict=True)
        ]
        self._engines.append(
            Engine(
                folding.layers[-1],
                image.banks[-1],
                family=family,
                readout=folding.readout,
                scores=bool(folding.layout.scores),
            )
        )

        stores = [store for engine in self._engines for store in (engine.weights, engine.biases)]
        self.loader = Loader(stores, signature=image.signature, model_id=image.model_id)
        super().__init__(
            {
                "x": In(model.encoding.width),
                "start": In(1),
                "en": In(1),
                "ready": Out(1),
                "y": Out(folding.layout.width),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.encoder = encoder = Logic(self._encoder)
        m.d.comb += encoder.x.eq(self.x)

        # The encoder feeds the first engine, and each hidden layer's engine feeds the next.
        hidden = self._engines[:-1]
        inputs = [encoder.y, *(engine.signs for engine in hidden)]
        starts = [self.start, *(engine.done for engine in hidden)]
        for index, engine in enumerate(self._engines):
            m.submodules[f"layer{index}"] = engine
            m.d.comb += [
                engine.x.eq(inputs[index]),
                engine.start.eq(starts[index]),
                engine.en.eq(self.en),
            ]
        m.d.comb += self.y.eq(self._result())

        # The memories may be written only after the latest sample has left the last engine.
        m.submodules.loader = self.loader
        latency = self._folding.latency
        busy = Signal(range(latency))
        one_less = busy - busy.any()  # It stops at 0.
        with m.If(self.en):
            m.d.sync += busy.eq(Mux(self.start, latency - 1, one_less))
        m.d.comb += [self.loader.idle.eq(busy == 0), self.ready.eq(self.loader.ready)]
        return m

    def _result(self) -> Value:
        last = self._engines[-1]
        decision = last.winner if self._folding.readout == "argmax" else last.signs
        return Cat(decision, last.sums) if self._folding.layout.scores else decision


class FoldedCore(CoreBase, StreamShell):
    """A classifier that shares a few Adalines over time, and keeps its weights in RAM.

    It takes a sample every `interval` clocks, and offers the result `latency` clocks after the
    sample's last beat was taken. It is in the `sync` domain.

    Parameters
    ----------
    model
        The model whose weights the memories start with. It must have integer weights.
    fold
        The most clocks that `interval` may be. A larger number gives a smaller core.
    family
        The FPGA family whose primitives to use. "generic" uses none.
    stages
        The pipeline stages of each layer's counters. By default, from 1 to 3, by their size.
    bus_width
        Take each sample in beats of this many bits, a multiple of 8. By default a sample is one
        beat.
    scores
        Add the last layer's sums to each result.

    Attributes
    ----------
    i, o, framing_error
        The ports of `Core`. `i` is not ready while a load is unfinished.
    axil : In(AXI_LITE)
        Takes the writes of `hwmad.folded.image.load_writes(other_model, core.folding)`.
    model_id : Out(32)
        The first 32 bits of the id of the model at work, or 0 while a load is unfinished.
    latency, interval, beats
        As in `StreamShell`.
    folding
        How each layer is folded.
    """

    def __init__(
        self,
        model: Model,
        *,
        fold: int,
        family: str = CoreOptions.family,
        stages: int | None = None,
        bus_width: int | None = None,
        scores: bool = False,
    ) -> None:
        options = CoreOptions(
            fold=fold, family=family, stages=stages, bus_width=bus_width, scores=scores
        )
        self._build(model, options)

    def _build(self, model: Model, options: CoreOptions) -> None:
        options.check_suits(model)
        if options.fold is None:
            raise HwmadError("a folded core needs a fold: give a number of clocks, or use Core")
        self.folding = plan_folding(
            model, options.fold, scores=options.scores, stages=options.stages
        )
        logic = FoldedLogic(model, self.folding, options.family)
        super().__init__(
            logic,
            latency=self.folding.latency,
            interval=self.folding.interval,
            used_inputs=logic.used_inputs,
            bus_width=options.bus_width,
        )
        self.axil = logic.loader.axil
        self.model_id = logic.loader.model_id


def _check_register_widths(folding: Folding) -> None:
    widths = [folding.layout.width]
    for layer in folding.layers:
        widths += [layer.padded_inputs, layer.padded_units]
    remedy = "use narrower layers, or leave out --scores or --fold"
    check_width(max(widths), "a register of the folded core", remedy)
