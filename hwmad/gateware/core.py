"""A model as an Amaranth component."""

from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan
from hwmad.errors import HwmadError
from hwmad.gateware.logic import Logic
from hwmad.gateware.stream import StreamShell
from hwmad.model.model import Model


class Core(StreamShell):
    """The streaming classifier of `model`, in the `sync` domain.

    `i` and `o` are `amaranth.lib.stream` interfaces whose payloads have `data` and `last`. `i` takes the packed
    fields, one sample a beat, or one over `beats` beats of `bus_width` bits. `o` gives the class index or the
    signs, and with `scores` the last layer's sums above them, `latency` (that is, `stages`) clocks later.
    It takes a beat on every clock unless `o` is stalled. `circuit` is the planned logic.
    """

    def __init__(
        self,
        model: Model,
        *,
        family: str = "generic",
        stages: int | None = None,
        bus_width: int | None = None,
        scores: bool = False,
    ) -> None:
        stages = CoreOptions(family=family, stages=stages, bus_width=bus_width).stages_for(model)
        if stages == 0:
            raise HwmadError(
                "a streaming core needs at least one stage: for none, use CombinationalCore"
            )
        self.circuit = plan(model, family=family, stages=stages, scores=scores)
        super().__init__(
            Logic(self.circuit),
            latency=stages,
            used_inputs=self.circuit.used_inputs,
            bus_width=bus_width,
        )


class CombinationalCore(Logic):
    """The classifier of `model` with no clock: `x` is the packed fields, and `y` the result."""

    def __init__(self, model: Model, *, family: str = "generic", scores: bool = False) -> None:
        self.circuit = plan(
            model, family=CoreOptions(family=family).family, stages=0, scores=scores
        )
        super().__init__(self.circuit)
