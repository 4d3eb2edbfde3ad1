"""The choices that, with a model, fix a core."""

from dataclasses import dataclass

from hwmad.circuit.module_names import check_module_name
from hwmad.circuit.passes.stages import check_stages
from hwmad.errors import HwmadError
from hwmad.model.model import Model
from hwmad.targets import find_target

MAX_BUS_WIDTH = 1 << 16


@dataclass(frozen=True, kw_only=True)
class CoreOptions:
    """`stages` is the latency: 0 makes a combinational core, and None one stage for each layer, plus one.

    With `bus_width`, a sample arrives over several beats of that many bits. `scores` adds the last layer's sums
    to the output. With `fold`, the weights are in RAM, a sample takes up to that many clocks, and `stages` is the
    depth of each layer's counters.
    """

    name: str = "madaline"
    family: str = "generic"
    stages: int | None = None
    bus_width: int | None = None
    scores: bool = False
    fold: int | None = None

    def __post_init__(self) -> None:
        check_module_name(self.name)
        find_target(self.family)
        check_stages(self.stages or 0)
        if self.bus_width is not None and self.bus_width not in range(8, MAX_BUS_WIDTH + 1, 8):
            raise HwmadError(
                f"the bus width must be a multiple of 8 up to {MAX_BUS_WIDTH}, not {self.bus_width!r}"
            )
        if self.bus_width and self.stages == 0:
            raise HwmadError(
                "a combinational core has no bus: leave out the bus width, or ask for at least one stage"
            )

    def stages_for(self, model: Model) -> int:
        return len(model.hardware.layers) + 1 if self.stages is None else self.stages
