"""Count the LUT sites that a 7-series netlist occupies. No open placer is at hand to do it."""

from collections import Counter, defaultdict
from itertools import combinations
from math import ceil
from typing import Any

JsonCell = dict[str, Any]
JsonPins = dict[str, list[int | str]]
"""A cell's nets by port, as Yosys's JSON has them: a number, or "0" or "1" for a constant."""

SITES_A_SLICE = 4
FLIP_FLOPS_A_SITE = 2
PAIRED_INPUTS = 5
"""Two LUTs fit one site if they have at most this many inputs between them."""


def lut_sites(module: dict[str, Any]) -> int:
    """`module` is from Yosys's JSON. Two small LUTs may share a site, and a carry chain may need sites of its own.

    A slice has four sites, one CARRY4 and eight flip-flops, so those two set a floor.
    """
    cells = list(module["cells"].values())
    luts = [cell for cell in cells if cell["type"].startswith(("LUT", "INV", "SRL", "MUXF"))]
    carries = [cell["connections"] for cell in cells if cell["type"] == "CARRY4"]
    flip_flops = sum(cell["type"].startswith("FD") for cell in cells)

    # The cascade into the next CARRY4 has a wire of its own, so it is no reader that needs a pin.
    readers = Counter(net for cell in cells for net in _nets(cell, "input", skip="CI"))
    readers.update(
        net
        for port in module["ports"].values()
        if port["direction"] == "output"
        for net in port["bits"]
    )
    cascaded = {carry["CI"][0] for carry in carries}

    unclaimed = {_nets(lut, "output", skip="O5")[0]: lut for lut in luts}
    sites = len(luts)
    for carry in carries:
        for place in range(_places_in_use(carry, readers, cascaded)):
            own_lut = unclaimed.pop(carry["S"][place], None)
            # A select comes only from its place's own site, even if it is a constant or passes straight through.
            sites += own_lut is None
            sites += _lacking_pins(carry, place, own_lut, readers)

    single = [lut for lut in unclaimed.values() if lut["type"].startswith(("LUT", "INV"))]
    sites -= _pairs([set(_nets(lut, "input")) for lut in single if "O5" not in lut["connections"]])
    return max(sites, SITES_A_SLICE * len(carries), ceil(flip_flops / FLIP_FLOPS_A_SITE))


def _results(carry: JsonPins, place: int) -> list[int | str]:
    return [carry[port][place] for port in ("O", "CO") if port in carry]


def _places_in_use(carry: JsonPins, readers: Counter[Any], cascaded: set[Any]) -> int:
    """All places up to the last whose total or carry is read."""
    read = (
        place
        for place in range(SITES_A_SLICE)
        if any(
            readers[net] or (isinstance(net, int) and net in cascaded)
            for net in _results(carry, place)
        )
    )
    return max(read, default=-1) + 1


def _lacking_pins(
    carry: JsonPins, place: int, own_lut: JsonCell | None, readers: Counter[Any]
) -> int:
    """How many signals of a place find no pin. Each of them goes through a site of its own."""
    data = carry["DI"][place]
    o5 = own_lut["connections"].get("O5", [None])[0] if own_lut else None

    # The LUT's O5, the total and the carry all leave by one pin.
    o5_leaves = readers[o5] > (1 if o5 == data else 0)
    leaving = o5_leaves + sum(readers[net] > 0 for net in _results(carry, place))

    # The first place's data and the chain's carry in both enter by one pin.
    entering = {net for net in (data, carry["CYINIT"][0]) if isinstance(net, int)}
    clash = place == 0 and data != o5 and len(entering) > 1
    return max(0, leaving - 1) + clash


def _nets(cell: JsonCell, direction: str, skip: str = "") -> list[int]:
    ports = (
        port
        for port in cell["connections"]
        if port != skip and cell["port_directions"][port] == direction
    )
    return [net for port in ports for net in cell["connections"][port] if isinstance(net, int)]


def _pairs(inputs: list[set[int]]) -> int:
    """Pairs of LUTs that have an input in common and fit one site, with the most alike taken first."""
    readers = defaultdict(list)
    for index, nets in enumerate(inputs):
        for net in nets:
            readers[net].append(index)
    pairs = {pair for group in readers.values() for pair in combinations(group, 2)}
    taken: set[int] = set()
    for one, other in sorted(
        pairs, key=lambda pair: (-len(inputs[pair[0]] & inputs[pair[1]]), pair)
    ):
        if len(inputs[one] | inputs[other]) <= PAIRED_INPUTS and taken.isdisjoint((one, other)):
            taken.update((one, other))
    return len(taken) // 2
