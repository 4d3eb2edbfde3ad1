"""Reload a folded core's memories over AXI4-Lite."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import crc, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, In, Out

from hwmad.folded.image import ADDRESS_BITS, WORD_BITS, Register, bank_widths
from hwmad.gateware.stream import out_of_reset
from hwmad.targets import find_target
from hwmad.targets.block_ram import declared_shape

OKAY, SLVERR = 0, 2

AXI_LITE = wiring.Signature(
    {
        "awaddr": Out(ADDRESS_BITS),
        "awvalid": Out(1),
        "awready": In(1),
        "wdata": Out(WORD_BITS),
        "wstrb": Out(WORD_BITS // 8),
        "wvalid": Out(1),
        "wready": In(1),
        "bresp": In(2),
        "bvalid": In(1),
        "bready": Out(1),
        "araddr": Out(ADDRESS_BITS),
        "arvalid": Out(1),
        "arready": In(1),
        "rdata": In(WORD_BITS),
        "rresp": In(2),
        "rvalid": In(1),
        "rready": Out(1),
    }
)
"""AXI4-Lite, as its manager sees it."""


class Store(Component):
    """A wide memory in banks of up to 32 bits, which start as `banks`. `data` follows `address` on clocks with `en`.

    Bit k of `write` stores `word` at `write_address` of bank k. A bank of one word is a plain register.
    """

    def __init__(self, banks: list[list[int]], width: int, family: str) -> None:
        self._banks, self._family, self.depth = banks, family, len(banks[0])
        address = In(range(max(2, self.depth)))
        writing = {"write": In(len(banks)), "write_address": address, "word": In(WORD_BITS)}
        super().__init__({"address": address, "en": In(1), "data": Out(width), **writing})

    def elaborate(self, platform: Any) -> Module:
        m, columns = Module(), []
        for index, (bits, words) in enumerate(
            zip(bank_widths(len(self.data)), self._banks, strict=True)
        ):
            if self.depth == 1:
                columns.append(Signal(bits, name=f"bank{index}", init=words[0], reset_less=True))
                with m.If(self.write[index]):
                    m.d.sync += columns[-1].eq(self.word)
                continue
            depth, width = declared_shape(self.depth, bits, find_target(self._family).padded_ram)
            m.submodules[f"bank{index}"] = memory = Memory(shape=width, depth=depth, init=words)
            write, read = memory.write_port(), memory.read_port()
            m.d.comb += [
                write.addr.eq(self.write_address),
                write.data.eq(self.word),
                write.en.eq(self.write[index]),
            ]
            # With no read during a write, synthesis adds no logic to settle which of them comes first.
            m.d.comb += [read.addr.eq(self.address), read.en.eq(self.en & ~write.en)]
            columns.append(read.data[:bits])
        m.d.comb += self.data.eq(Cat(columns))
        return m


class Loader(Component):
    """Takes the writes of `circuit.image.load_writes` on `axil`, and fills `stores` in order.

    `ready` says that the memories hold a whole model and that no write waits. A write waits for `idle`, and is
    answered 6 clocks later. Any write out of turn or of less than a word gets SLVERR and ends a load, as a reset does.
    From BEGIN until a COMMIT that finds every word present and the CRC right, `ready` and `model_id` are 0.
    Like the memories, they outlast a reset.
    """

    def __init__(self, stores: Sequence[Store], *, signature: int, model_id: int) -> None:
        self._stores, self._layout, self._first_id = stores, signature, model_id
        super().__init__(
            {"axil": In(AXI_LITE), "idle": In(1), "ready": Out(1), "model_id": Out(WORD_BITS)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus = self.axil
        loaded = Signal(init=1, reset_less=True)
        stored_id = Signal(WORD_BITS, init=self._first_id, reset_less=True)
        loading, waiting, write, answering = Signal(), Signal(), Signal(), Signal()
        m.d.comb += bus.bvalid.eq(answering & out_of_reset())
        m.d.comb += [self.ready.eq(loaded & ~waiting), self.model_id.eq(Mux(loaded, stored_id, 0))]

        # The manager holds a write until it is taken, so its bytes can pass through a narrow CRC one by one.
        m.submodules.crc = check = crc.catalog.CRC32_ISO_HDLC(data_width=8).create()
        register, byte = Cat(Const(0, 2), bus.awaddr[2:]), Signal(2)
        m.d.comb += [
            check.data.eq(bus.wdata.word_select(byte, 8)),
            check.valid.eq(waiting & self.idle & ~write),
            check.start.eq(check.valid & (byte == 0) & (register == Register.BEGIN)),
            bus.awready.eq(write),
            bus.wready.eq(write),
        ]
        m.d.sync += [
            waiting.eq(Mux(waiting, ~write, bus.awvalid & bus.wvalid & ~answering)),
            byte.eq(byte + check.valid),
            write.eq(check.valid & (byte == 3)),
            answering.eq(write | answering & ~bus.bready),
        ]

        begins, stores, commits = Signal(), Signal(), Signal()
        full = self._fill(m, begins, stores, stored_id)
        with m.If(write & bus.wstrb.all()):
            m.d.comb += [
                begins.eq((register == Register.BEGIN) & (bus.wdata == self._layout)),
                stores.eq((register == Register.DATA) & loading & ~full),
                commits.eq((register == Register.COMMIT) & loading & full & check.match_detected),
            ]
        with m.If(write):
            m.d.sync += [
                loading.eq(begins | stores),
                bus.bresp.eq(Mux(begins | stores | commits, OKAY, SLVERR)),
            ]
        m.d.sync += loaded.eq(loaded & ~begins | commits)

        self._answer_reads(m)
        return m

    def _fill(self, m: Module, begins: Value, stores: Value, stored_id: Signal) -> Value:
        """Put each word in its place: bank after bank, and at last in the id. Returns whether all have come."""
        depths = [store.depth for store in self._stores for _ in store.write] + [1]
        bank, address = Signal(range(len(depths) + 1)), Signal(range(max(2, *depths)))
        writes, ends = Signal(len(depths)), Signal()
        m.d.comb += writes.eq(Cat(stores & (bank == index) for index in range(len(depths))))
        for depth in sorted(set(depths)):
            banks = Const(sum(1 << index for index, other in enumerate(depths) if other == depth))
            with m.If(banks.bit_select(bank, 1) & (address == depth - 1)):
                m.d.comb += ends.eq(1)
        with m.If(begins | stores):
            m.d.sync += [
                bank.eq(Mux(begins, 0, bank + ends)),
                address.eq(Mux(begins | ends, 0, address + 1)),
            ]
        m.d.comb += Cat(store.write for store in self._stores).eq(writes)
        for store in self._stores:
            m.d.comb += [store.write_address.eq(address), store.word.eq(self.axil.wdata)]
        with m.If(writes[-1]):
            m.d.sync += stored_id.eq(self.axil.wdata)
        return bank == len(depths)

    def _answer_reads(self, m: Module) -> None:
        bus = self.axil
        register = Cat(Const(0, 2), bus.araddr[2:])
        reading = Signal()
        m.d.comb += [bus.arready.eq(~reading), bus.rvalid.eq(reading & out_of_reset())]
        m.d.sync += reading.eq(Mux(reading, ~bus.rready, bus.arvalid))
        with m.If(bus.arvalid & bus.arready):
            layout = Mux(register == Register.BEGIN, self._layout, 0)
            m.d.sync += bus.rdata.eq(Mux(register == Register.MODEL_ID, self.model_id, layout))
