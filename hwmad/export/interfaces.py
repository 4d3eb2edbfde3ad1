"""Attributes that tell Vivado's block design which ports form a bus, and what clocks and resets it.

Without them Vivado guesses, and may take the reset as active low. Other tools ignore them. Their
form is that of AMD's UG994, "List of Supported X_ Attributes".
"""

from collections.abc import Sequence

_BUS_TYPES = {"s_axis": "axis", "m_axis": "axis", "s_axil": "aximm"}
"""Vivado's type for each bus, by the prefix of its ports."""


def interface_attributes(ports: Sequence[str]) -> dict[str, list[str]]:
    """The lines that go before the declarations of those `ports` that belong to an interface."""
    attributes = {}
    buses: dict[str, None] = {}
    for port in ports:
        bus, _, signal = port.rpartition("_")
        if bus in _BUS_TYPES:
            attributes[port] = [_info(f"interface:{_BUS_TYPES[bus]}:1.0 {bus} {signal.upper()}")]
            if bus not in buses and _BUS_TYPES[bus] == "aximm":
                # A parameter on any one port holds for its whole bus.
                attributes[port].append(_parameter("PROTOCOL AXI4LITE"))
            buses[bus] = None
    if not buses:
        return {}

    associated = f"ASSOCIATED_BUSIF {':'.join(buses)}, ASSOCIATED_RESET rst"
    attributes["clk"] = [_info("signal:clock:1.0 clk CLK"), _parameter(associated)]
    attributes["rst"] = [_info("signal:reset:1.0 rst RST"), _parameter("POLARITY ACTIVE_HIGH")]
    return attributes


def _info(text: str) -> str:
    return f'  (* X_INTERFACE_INFO = "xilinx.com:{text}" *)'


def _parameter(text: str) -> str:
    return f'  (* X_INTERFACE_PARAMETER = "{text}" *)'
