"""Count the LUT sites that a 7-series netlist occupies. No open placer is at hand to do it.

The netlist is in Yosys's JSON. `hwmad.targets.xc7` describes the slice whose rules apply.
"""

from collections import Counter, defaultdict
from itertools import combinations
from typing import Any

from hwmad.arithmetic import ceil_div

JsonNet = int | str
"""A net in Yosys's JSON: a number, or "0" or "1" for a constant."""
JsonPins = dict[str, list[JsonNet]]
"""A cell's nets, by port."""
JsonCell = dict[str, Any]

SITES_A_SLICE = 4
FLIP_FLOPS_A_SITE = 2
PAIRED_INPUTS = 5
"""Two LUTs fit one site if they have at most this many inputs between them."""


def lut_sites(module: dict[str, Any]) -> int:
    """The LUT sites that a `module` of Yosys's JSON netlist occupies.

    Two small LUTs may share a site, and a carry chain may need sites of its own.
    """
    cells = list(module["cells"].values())
    luts = [cell for cell in cells if cell["type"].startswith(("LUT", "INV", "SRL", "MUXF"))]
    carries = [cell["connections"] for cell in cells if cell["type"] == "CARRY4"]
    flip_flops = sum(cell["type"].startswith("FD") for cell in cells)

    readers = _count_readers(module)
    cascaded = {carry["CI"][0] for carry in carries if isinstance(carry["CI"][0], int)}

    # Each place of a chain claims the LUT that drives its select.
    sites = len(luts)
    unclaimed: dict[JsonNet, JsonCell] = {_nets(lut, "output", skip="O5")[0]: lut for lut in luts}
    for carry in carries:
        for place in range(_places_in_use(carry, readers, cascaded)):
            own_lut = unclaimed.pop(carry["S"][place], None)
            if own_lut is None:
                # A select comes only from its place's own site, even if it is a constant or
                # passes straight through.
                sites += 1
            sites += _signals_without_a_pin(carry, place, own_lut, readers)

    pairable = [
        set(_nets(lut, "input"))
        for lut in unclaimed.values()
        if lut["type"].startswith(("LUT", "INV")) and "O5" not in lut["connections"]
    ]
    sites -= _count_pairs(pairable)

    # A slice has four sites, one CARRY4 and eight flip-flops, so those two each set a floor.
    return max(sites, SITES_A_SLICE * len(carries), ceil_div(flip_flops, FLIP_FLOPS_A_SITE))


def _count_readers(module: dict[str, Any]) -> Counter[Any]:
    """How many pins and output ports read each net."""
    readers: Counter[Any] = Counter()
    for cell in module["cells"].values():
        # The cascade into the next CARRY4 has a wire of its own, so it needs no output pin.
        readers.update(_nets(cell, "input", skip="CI"))
    for port in module["ports"].values():
        if port["direction"] == "output":
            readers.update(port["bits"])
    return readers


def _results(carry: JsonPins, place: int) -> list[JsonNet]:
    """The nets of a place's total and carry, where they are connected."""
    return [carry[port][place] for port in ("O", "CO") if port in carry]


def _places_in_use(carry: JsonPins, readers: Counter[Any], cascaded: set[int]) -> int:
    """The number of places up to the last whose total or carry is read."""
    for place in reversed(range(SITES_A_SLICE)):
        if any(readers[net] or net in cascaded for net in _results(carry, place)):
            return place + 1
    return 0


def _signals_without_a_pin(
    carry: JsonPins, place: int, own_lut: JsonCell | None, readers: Counter[Any]
) -> int:
    """How many signals of a place find no pin. Each of them goes through a site of its own."""
    data = carry["DI"][place]
    o5 = own_lut["connections"].get("O5", [None])[0] if own_lut else None

    # The total, the carry and the LUT's O5 all leave by one pin. O5 needs none to be the data.
    leaving = sum(readers[net] > 0 for net in _results(carry, place))
    readers_inside = 1 if o5 == data else 0
    if readers[o5] > readers_inside:
        leaving += 1
    without_a_pin = max(0, leaving - 1)

    # The first place's data and the chain's carry in both enter by one pin.
    if place == 0 and data != o5:
        entering = {net for net in (data, carry["CYINIT"][0]) if isinstance(net, int)}
        if len(entering) > 1:
            without_a_pin += 1
    return without_a_pin


def _nets(cell: JsonCell, direction: str, skip: str = "") -> list[int]:
    """The nets, other than constants, on a cell's ports of one direction, but for port `skip`."""
    return [
        net
        for port, nets in cell["connections"].items()
        if port != skip and cell["port_directions"][port] == direction
        for net in nets
        if isinstance(net, int)
    ]


def _count_pairs(inputs: list[set[int]]) -> int:
    """How many pairs of LUTs share a site, given each LUT's input nets.

    A pair must have an input in common. The matching is greedy, with the most alike taken first.
    """
    readers = defaultdict(list)
    for lut, nets in enumerate(inputs):
        for net in nets:
            readers[net].append(lut)
    candidates = {pair for luts in readers.values() for pair in combinations(luts, 2)}

    def most_alike_first(pair: tuple[int, int]) -> tuple[int, int, int]:
        one, other = pair
        return -len(inputs[one] & inputs[other]), one, other

    paired: set[int] = set()
    for one, other in sorted(candidates, key=most_alike_first):
        fits_one_site = len(inputs[one] | inputs[other]) <= PAIRED_INPUTS
        if fits_one_site and one not in paired and other not in paired:
            paired.update((one, other))
    return len(paired) // 2
