"""Show that a memory is a delay line, and replace it by one that is made of registers.

A *ring* has one write port and one read port. Their addresses follow from a *pointer*, which a
reset gives one value, and each write takes one step round a cycle. No address is written twice in
that cycle, and each read is of the address that was written a fixed number of writes ago.

Until there have been that many writes since a reset, a ring gives old words. The registers that
take its place stand for those too, since the proof lets them start with any value.
"""

from dataclasses import replace

from hwmad.logic.literals import FALSE, TRUE, negate, wire_of
from hwmad.verify.netlist.graph import Graph, translate
from hwmad.verify.netlist.operators import UNKNOWN
from hwmad.verify.netlist.structure import Memory, Netlist
from hwmad.verify.proof.clocking import next_values, registers_read
from hwmad.verify.proof.sat import ONE_TURN, UndecidedError, satisfy
from hwmad.verify.proof.scanning.claims import RINGS, NotShownError, is_never, require


def without_memories(netlist: Netlist) -> Netlist:
    """A netlist that can do all that `netlist` can, with a shift register for each ring."""
    graph = netlist.graph
    (reset,) = netlist.inputs["rst"]
    registers = dict(netlist.registers)
    words = list(netlist.words)
    for memory in netlist.memories:
        require(len(memory.reads) == len(memory.writes) == 1, RINGS, "one has other ports")
        (read,), (write,) = memory.reads, memory.writes
        enable = write.enable[0]
        require(set(write.enable) == {enable}, RINGS, "one is written a part at a time")

        # The address and the data matter only on a write.
        address = graph.substitute(write.address, {enable: TRUE})
        word = graph.substitute(write.data, {enable: TRUE})
        reads_x = write.has_x or netlist.noise in graph.support([enable, *address, *word])
        require(not reads_x and UNKNOWN not in memory.contents, RINGS, "one can hold an x")

        delay = _delay(netlist, memory, address, enable)
        shifts = graph.both(enable, negate(reset))
        for stage in [*(graph.leaves(len(word)) for _ in range(delay - 1)), read.data]:
            registers.update(zip(stage, graph.choose(shifts, word, stage), strict=True))
            words.append(stage)
            word = stage
    return replace(netlist, registers=registers, words=words, memories=[])


def _delay(netlist: Netlist, memory: Memory, write_address: list[int], enable: int) -> int:
    """How many writes ago the word that is read was written."""
    addresses = [write_address, memory.reads[0].address]
    pointer = netlist.graph.support([*addresses[0], *addresses[1]])
    require(pointer == registers_read(netlist, pointer), RINGS, "an address is not a register's")

    # A reset and power-up must both give the pointer its first value.
    (reset,) = netlist.inputs["rst"]
    first = next_values(netlist, pointer, {reset: TRUE})
    initial = [netlist.initial.get(leaf) for leaf in pointer]
    require(first == initial, RINGS, "a reset does not restart an address")

    # The cycle is simulated, which takes gates.
    gates = Graph()
    copies: dict[int, int] = {}
    following = next_values(netlist, pointer, {reset: FALSE})
    (writes,) = netlist.graph.substitute([enable], {reset: FALSE})
    writes, *following = netlist.graph.copy_into(gates, [writes, *following], copies)
    addresses = [netlist.graph.copy_into(gates, address, copies) for address in addresses]
    pointer = [translate(leaf, copies) for leaf in pointer]
    step = _step(gates, pointer, following, writes)

    size = len(memory.contents)
    written: list[int] = []
    read: list[int] = []
    value = first
    while len(written) < size and (value != first or not written):
        leaves = dict(zip(pointer, value, strict=True))
        for rows, address in zip((written, read), addresses, strict=True):
            bits = gates.evaluate(address, leaves)
            rows.append(sum(bit << place for place, bit in enumerate(bits)) - memory.offset)
        value = gates.evaluate(step, leaves)

    is_cycle = value == first and len(set(written)) == len(written)
    require(is_cycle and set(read) <= set(written) <= set(range(size)), RINGS, "one is no ring")
    ahead = written.index(read[0])
    require(read == written[ahead:] + written[:ahead], RINGS, "one is read out of step")
    return len(written) - ahead


def _step(gates: Graph, pointer: list[int], following: list[int], writes: int) -> list[int]:
    """The pointer after a write, as a function of itself alone. Nothing else may change it."""
    try:
        witness = satisfy(gates, writes, ONE_TURN) or {}
    except UndecidedError:
        raise NotShownError(RINGS, "one is never seen to be written") from None
    others = {wire_of(leaf): witness.get(leaf, FALSE) for leaf in gates.support(following)}
    for leaf in pointer:
        others.pop(wire_of(leaf), None)
    step = gates.copy_into(gates, following, others)

    strays = gates.differ(following, gates.choose(writes, step, pointer))
    require(is_never(gates, strays, ONE_TURN), RINGS, "an address does not follow the writes")
    return step
