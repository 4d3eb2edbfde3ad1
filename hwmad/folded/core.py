"""A model as a folded core: a few Adalines for each layer, and weights that can be reloaded."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import Component, In, Out

from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan_encoder
from hwmad.folded.engine import Engine
from hwmad.folded.folding import Folding
from hwmad.folded.folding import fold as plan_folding
from hwmad.folded.image import Image
from hwmad.folded.loader import Loader
from hwmad.gateware.logic import Logic
from hwmad.gateware.stream import StreamShell
from hwmad.gateware.widths import check_width
from hwmad.model.model import Model
from hwmad.targets import find_target


class FoldedLogic(Component):
    """The datapath of a `StreamShell`: the encoder, then an engine for each layer, and the `loader` of their memories.

    `start` may be raised only while `ready` is high. A write lowers that, and waits for the samples under way.
    """

    def __init__(self, model: Model, folding: Folding, family: str) -> None:
        rings = (
            max(layer.chunks * layer.lanes, layer.groups * layer.parallel)
            for layer in folding.layers
        )
        widest = max(folding.layout.width, *rings)
        check_width(
            widest,
            "a register of the folded core",
            "use narrower layers, or leave out --scores or --fold",
        )
        self._latency = folding.latency
        self._encoder = plan_encoder(model.encoding, find_target(family).fabric)
        self.used_inputs = self._encoder.used_inputs
        self._outputs = ["winner" if folding.readout == "argmax" else "signs"] + ["sums"] * bool(
            folding.layout.scores
        )
        results = [{"signs"}] * (len(folding.layers) - 1) + [set(self._outputs)]
        image = Image.of(model, folding)
        self._engines = [
            Engine(layer, banks, family=family, results=wanted)
            for layer, banks, wanted in zip(folding.layers, image.banks, results, strict=True)
        ]
        stores = [store for engine in self._engines for store in (engine.weights, engine.biases)]
        self.loader = Loader(stores, signature=image.signature, model_id=image.model_id)
        x, y = In(model.encoding.width), Out(folding.layout.width)
        super().__init__({"x": x, "start": In(1), "en": In(1), "ready": Out(1), "y": y})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.encoder = encoder = Logic(self._encoder)
        m.d.comb += encoder.x.eq(self.x)

        signals, start = encoder.y, self.start
        for index, engine in enumerate(self._engines):
            m.submodules[f"layer{index}"] = engine
            m.d.comb += [engine.x.eq(signals), engine.start.eq(start), engine.en.eq(self.en)]
            signals, start = getattr(engine, "signs", None), engine.done
        m.d.comb += self.y.eq(Cat(getattr(self._engines[-1], name) for name in self._outputs))

        m.submodules.loader = self.loader
        busy = Signal(range(self._latency))
        with m.If(self.en):
            m.d.sync += busy.eq(Mux(self.start, self._latency - 1, busy - busy.any()))
        m.d.comb += [self.loader.idle.eq(busy == 0), self.ready.eq(self.loader.ready)]
        return m


class FoldedCore(StreamShell):
    """The streaming classifier of `model`, which takes a sample every `interval` clocks, `fold` at most.

    `i` and `o` are as in `Core`, and a result comes `latency` clocks after its sample. `axil` takes the writes of
    `circuit.image.load_writes(other_model, core.folding)`. `model_id` is the first 32 bits of the id of the model at
    work. While a load is unfinished it is 0, and `i` is not ready. `stages` is the depth of each layer's counters.
    """

    def __init__(
        self,
        model: Model,
        *,
        fold: int,
        family: str = "generic",
        stages: int | None = None,
        bus_width: int | None = None,
        scores: bool = False,
    ) -> None:
        CoreOptions(family=family, stages=stages, bus_width=bus_width)
        self.folding = folding = plan_folding(model, fold, scores=scores, stages=stages)
        logic = FoldedLogic(model, folding, family)
        super().__init__(
            logic,
            latency=folding.latency,
            interval=folding.interval,
            used_inputs=logic.used_inputs,
            bus_width=bus_width,
        )
        self.axil, self.model_id = logic.loader.axil, logic.loader.model_id
        self.interfaces = {"s_axil": self.axil}
