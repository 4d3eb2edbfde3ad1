"""The choices that, with a model, fix a core."""

from dataclasses import dataclass

from hwmad.circuit.module_names import check_module_name
from hwmad.circuit.passes.stages import check_stages
from hwmad.errors import HwmadError
from hwmad.model.model import Model
from hwmad.targets import find_target

MAX_BUS_WIDTH = 1 << 16
STYLES = ("small", "plain")


@dataclass(frozen=True, kw_only=True)
class CoreOptions:
    """How to build a core. A bad value raises HwmadError at once.

    Attributes
    ----------
    name
        The name of the Verilog module.
    family
        The name of the FPGA family whose cells to use. "generic" gives portable logic.
    stages
        The number of pipeline stages, which is the latency in clocks. 0 makes a combinational core,
        and None gives one stage for each layer, plus one. In a folded core, it is the number of
        stages in each layer's adder tree.
    bus_width
        If given, a sample arrives over several beats of this many bits. It is a multiple of 8.
    scores
        Whether the output also has the last layer's sums.
    fold
        If given, the core is folded: its weights are in RAM, and a sample takes up to this many
        clocks.
    style
        "small" for planned logic in the fewest cells, or "plain" for comparisons and weighted sums
        that can be read. Plain logic uses no primitives, whatever the family.
    """

    name: str = "madaline"
    family: str = "generic"
    stages: int | None = None
    bus_width: int | None = None
    scores: bool = False
    fold: int | None = None
    style: str = "small"

    def __post_init__(self) -> None:
        check_module_name(self.name)
        find_target(self.family)  # This refuses an unknown family.
        check_stages(self.stages or 0)
        if self.style not in STYLES:
            raise HwmadError(f"there is no style {self.style!r}: choose from {', '.join(STYLES)}")
        if self.is_plain and self.fold is not None:
            raise HwmadError(
                "a folded core keeps its weights in RAM, so it has no plain style: "
                "leave out --fold or --style"
            )
        if self.bus_width is None:
            return

        if self.bus_width not in range(8, MAX_BUS_WIDTH + 1, 8):
            raise HwmadError(
                f"the bus width must be a multiple of 8 up to {MAX_BUS_WIDTH}, "
                f"not {self.bus_width!r}"
            )
        if self.stages == 0:
            raise HwmadError(
                "a combinational core has no bus: "
                "leave out the bus width, or ask for at least one stage"
            )

    @property
    def is_plain(self) -> bool:
        """Whether the style is plain."""
        return self.style == "plain"

    @property
    def is_portable(self) -> bool:
        """Whether the core has none of a vendor's primitives."""
        return self.is_plain or find_target(self.family).is_portable

    def stages_for(self, model: Model) -> int:
        """The stages of a parallel core for this `model`, with the default filled in."""
        if self.stages is None:
            return len(model.hardware.layers) + 1
        return self.stages
