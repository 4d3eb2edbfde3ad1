"""The platforms of amaranth-boards, with what hwmad adds to them.

`openfpgaloader` holds the arguments that make openFPGALoader program the board. A resource named
`tie_high` is an output that the design always drives high.
"""

from typing import Any

from amaranth.build import Attrs, Pins, Resource
from amaranth_boards import icebreaker, tang_nano_9k, ulx3s, upduino_v3
from amaranth_boards.resources import UARTResource

_CMOS = Attrs(IO_STANDARD="SB_LVCMOS")


class ICEBreaker(icebreaker.ICEBreakerPlatform):
    """The iCEBreaker."""

    openfpgaloader = ("-b", "ice40_generic")


class UPduino(upduino_v3.UpduinoV3Platform):
    """The UPduino 3. Its LED never blinks: it has no resistor, so plain I/O must not drive it."""

    # ice40_generic alone would expect an FT2232.
    openfpgaloader = ("-b", "ice40_generic", "-c", "ft232")
    default_clk = "clk12"  # The chip's own oscillator may be 10% off, which is too much for a UART.
    resources = (
        *upduino_v3.UpduinoV3Platform.resources,
        # The UART shares its wires with the flash memory, which must stay deselected.
        UARTResource(0, rx="15", tx="14", attrs=_CMOS),
        Resource("tie_high", 0, Pins("16", dir="o"), _CMOS),
    )


class _ULX3S:
    """What the four sizes of the ULX3S share."""

    openfpgaloader = ("-b", "ulx3s")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # L2 is wifi_gpio0. Left floating, it lets the ESP32 configure the FPGA again.
        hold = Resource("tie_high", 0, Pins("L2", dir="o"), Attrs(IO_TYPE="LVCMOS33"))
        self.add_resources([hold])  # type: ignore[attr-defined]


class ULX3S12F(_ULX3S, ulx3s.ULX3S_12F_Platform):
    """The ULX3S with an LFE5U-12F."""


class ULX3S25F(_ULX3S, ulx3s.ULX3S_25F_Platform):
    """The ULX3S with an LFE5U-25F."""


class ULX3S45F(_ULX3S, ulx3s.ULX3S_45F_Platform):
    """The ULX3S with an LFE5U-45F."""


class ULX3S85F(_ULX3S, ulx3s.ULX3S_85F_Platform):
    """The ULX3S with an LFE5U-85F."""


class TangNano9K(tang_nano_9k.TangNano9kPlatform):
    """The Tang Nano 9K."""

    openfpgaloader = ("-b", "tangnano9k")
