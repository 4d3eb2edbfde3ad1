"""The choices that, with a model, fix a core."""

from dataclasses import dataclass

from hwmad.circuit.module_names import check_module_name
from hwmad.circuit.passes.stages import check_stages
from hwmad.errors import HwmadError
from hwmad.model.model import Model
from hwmad.targets import find_target

MAX_BUS_WIDTH = 1 << 16
STYLES = ("small", "plain")
FRAMINGS = ("video",)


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
        stages in each layer's adder tree. In a scanning core, it is the number in the network.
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
    framing
        "video" makes a scanning core for images follow AXI4-Stream video: `tuser` starts a frame,
        and `tlast` ends a line.
    """

    name: str = "madaline"
    family: str = "generic"
    stages: int | None = None
    bus_width: int | None = None
    scores: bool = False
    fold: int | None = None
    style: str = "small"
    framing: str | None = None

    def __post_init__(self) -> None:
        check_module_name(self.name)
        find_target(self.family)  # This refuses an unknown family.
        check_stages(self.stages or 0)
        if self.style not in STYLES:
            raise HwmadError(f"there is no style {self.style!r}: choose from {', '.join(STYLES)}")
        if self.framing not in (None, *FRAMINGS):
            raise HwmadError(f"there is no framing {self.framing!r}: give video, or leave it out")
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

    def check_suits(self, model: Model) -> None:
        """Raise HwmadError if no core of this `model` can have these options."""
        scan = model.scan
        if self.framing and not (scan and len(scan.window) == 2):
            raise HwmadError(
                "video framing is for a model that scans an image: "
                "train with a --window such as 28x28, or leave out --framing"
            )
        if scan is None:
            return
        if self.fold is not None:
            raise HwmadError(
                "a scanning core uses its network on every clock, so it cannot be folded: "
                "leave out --fold"
            )
        if self.bus_width is not None:
            raise HwmadError("a scanning core takes a whole sample a beat: leave out --bus-width")
        if self.stages == 0:
            raise HwmadError(
                "a scanning core remembers samples, so it cannot be combinational: "
                "ask for at least one stage"
            )

    def stages_for(self, model: Model) -> int:
        """The stages of a parallel core for this `model`, with the default filled in.

        A scanning core's default depends on its plan: see `Machine.stages`.
        """
        if self.stages is None:
            return len(model.hardware.layers) + 1
        return self.stages
