"""A folded core's memories, and the AXI4-Lite subordinate that reloads them."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import crc, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, In, Out

from hwmad.folded.image import ADDRESS_BITS, WORD_BITS, Bank, Register, bank_widths
from hwmad.gateware.stream import out_of_reset
from hwmad.targets import find_target
from hwmad.targets.block_ram import declared_shape

# AXI's response codes.
OKAY = 0
SLVERR = 2

_WORD_BYTES = WORD_BITS // 8

AXI_LITE = wiring.Signature(
    {
        "awaddr": Out(ADDRESS_BITS),
        "awvalid": Out(1),
        "awready": In(1),
        "wdata": Out(WORD_BITS),
        "wstrb": Out(_WORD_BYTES),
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
    """A wide memory that is read a whole row at a time, and written one bank at a time.

    It can be read on every clock, with a latency of one enabled clock. A memory of one row is a
    plain register, whose `data` is always there. A bank is not read while it is being written.

    Parameters
    ----------
    banks
        The contents that it starts with.
    width
        The bits in a row.
    family
        The FPGA family whose block RAMs it must suit.

    Attributes
    ----------
    address : In(range(depth))
        The row to read.
    en : In(1)
        The read enable.
    data : Out(width)
        The row that was read.
    write : In(len(banks))
        Bit k stores `word` in bank k.
    write_address : In(range(depth))
        The row to write.
    word : In(32)
        The word to write.
    depth
        The number of rows.
    """

    def __init__(self, banks: list[Bank], width: int, family: str) -> None:
        self._banks = banks
        self._padded_ram = find_target(family).padded_ram
        self.depth = len(banks[0])
        addresses = range(max(2, self.depth))  # An address has at least one bit.
        super().__init__(
            {
                "address": In(addresses),
                "en": In(1),
                "data": Out(width),
                "write": In(len(banks)),
                "write_address": In(addresses),
                "word": In(WORD_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        add_bank = self._add_register if self.depth == 1 else self._add_memory
        widths = bank_widths(len(self.data))
        outputs = [add_bank(m, index, bits) for index, bits in enumerate(widths)]
        m.d.comb += self.data.eq(Cat(outputs))
        return m

    def _add_register(self, m: Module, index: int, bits: int) -> Value:
        (word,) = self._banks[index]
        register = Signal(bits, name=f"bank{index}", init=word, reset_less=True)
        with m.If(self.write[index]):
            m.d.sync += register.eq(self.word)
        return register

    def _add_memory(self, m: Module, index: int, bits: int) -> Value:
        depth, width = declared_shape(self.depth, bits, self._padded_ram)
        memory = Memory(shape=width, depth=depth, init=self._banks[index])
        m.submodules[f"bank{index}"] = memory

        write, read = memory.write_port(), memory.read_port()
        m.d.comb += [
            write.addr.eq(self.write_address),
            write.data.eq(self.word),
            write.en.eq(self.write[index]),
            read.addr.eq(self.address),
            # With no read during a write, synthesis adds no logic to settle which comes first.
            read.en.eq(self.en & ~write.en),
        ]
        return read.data[:bits]


class Loader(Component):
    """Takes the writes of `hwmad.folded.image.load_writes`, and fills the memories with them.

    A write waits for `idle`, and is answered 6 clocks later. A read is answered on the next clock.
    Only one of each is under way at a time.

    A write that is out of turn, or of less than a word, gets SLVERR and ends a load, as a reset
    does. From BEGIN until a COMMIT that finds every word present and the CRC right, `ready` and
    `model_id` are 0. Like the memories, that state outlasts a reset.

    Parameters
    ----------
    stores
        The memories, in the order of the image. The loader drives their write ports.
    signature
        The word that must be written to BEGIN.
    model_id
        The id of the model that the memories start with.

    Attributes
    ----------
    axil : In(AXI_LITE)
        The bus, with the registers of `Register`.
    idle : In(1)
        High while no sample is using the memories.
    ready : Out(1)
        High while the memories hold a whole model and no write is waiting.
    model_id : Out(32)
        The id of that model.
    """

    def __init__(self, stores: Sequence[Store], *, signature: int, model_id: int) -> None:
        self._stores = stores
        self._image_signature = signature
        self._first_id = model_id
        super().__init__(
            {"axil": In(AXI_LITE), "idle": In(1), "ready": Out(1), "model_id": Out(WORD_BITS)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus = self.axil
        loaded = Signal(init=1, reset_less=True)  # The memories hold a whole model.
        stored_id = Signal(WORD_BITS, init=self._first_id, reset_less=True)

        # `loading` is high during a load that has had no fault. Each write goes through three
        # states: it is `waiting`, it is taken on the clock of `write`, and the bus is `answering`.
        loading, waiting, write, answering = Signal(), Signal(), Signal(), Signal()
        m.d.comb += [
            bus.bvalid.eq(answering & out_of_reset()),
            self.ready.eq(loaded & ~waiting),
            self.model_id.eq(Mux(loaded, stored_id, 0)),
        ]

        # The manager holds a write until it is taken. So its bytes can pass one by one through a
        # narrow CRC, and the write is taken after the last of them.
        m.submodules.crc = check = crc.catalog.CRC32_ISO_HDLC(data_width=8).create()
        register = _word_aligned(bus.awaddr)
        byte = Signal(range(_WORD_BYTES))
        m.d.comb += [
            check.data.eq(bus.wdata.word_select(byte, 8)),
            check.valid.eq(waiting & self.idle & ~write),
            check.start.eq(check.valid & (byte == 0) & (register == Register.BEGIN)),
            bus.awready.eq(write),
            bus.wready.eq(write),
        ]
        offered = bus.awvalid & bus.wvalid & ~answering
        m.d.sync += [
            waiting.eq(Mux(waiting, ~write, offered)),
            byte.eq(byte + check.valid),
            write.eq(check.valid & (byte == _WORD_BYTES - 1)),
            answering.eq(write | (answering & ~bus.bready)),
        ]

        # A valid write does one of three things. Any other write is a fault.
        begins, stores, commits = Signal(), Signal(), Signal()
        full = self._fill(m, begins, stores, stored_id)
        with m.If(write & bus.wstrb.all()):
            m.d.comb += [
                begins.eq((register == Register.BEGIN) & (bus.wdata == self._image_signature)),
                stores.eq((register == Register.DATA) & loading & ~full),
                commits.eq((register == Register.COMMIT) & loading & full & check.match_detected),
            ]
        with m.If(write):
            m.d.sync += [
                loading.eq(begins | stores),
                bus.bresp.eq(Mux(begins | stores | commits, OKAY, SLVERR)),
            ]
        m.d.sync += loaded.eq((loaded & ~begins) | commits)

        self._answer_reads(m)
        return m

    def _fill(self, m: Module, begins: Value, stores: Value, stored_id: Signal) -> Value:
        """Put each word of the image in its place. The result is high once all have come."""
        depths = [store.depth for store in self._stores for _ in store.write]
        depths.append(1)  # The model id comes last, and counts as a bank of one word.

        # Where the next word goes.
        bank, address = Signal(range(len(depths) + 1)), Signal(range(max(2, *depths)))
        # The write enable of each bank, and whether `address` is the last one in its bank.
        writes, ends = Signal(len(depths)), Signal()
        m.d.comb += writes.eq(Cat(stores & (bank == index) for index in range(len(depths))))

        # Many banks have the same depth, and those share one comparator.
        for depth in sorted(set(depths)):
            mask = sum(1 << index for index, other in enumerate(depths) if other == depth)
            has_this_depth = Const(mask).bit_select(bank, 1)
            with m.If(has_this_depth & (address == depth - 1)):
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
        register = _word_aligned(bus.araddr)
        reading = Signal()  # An answer is offered.
        m.d.comb += [bus.arready.eq(~reading), bus.rvalid.eq(reading & out_of_reset())]
        m.d.sync += reading.eq(Mux(reading, ~bus.rready, bus.arvalid))

        with m.If(bus.arvalid & bus.arready):
            otherwise = Mux(register == Register.BEGIN, self._image_signature, 0)
            m.d.sync += bus.rdata.eq(Mux(register == Register.MODEL_ID, self.model_id, otherwise))


def _word_aligned(address: Value) -> Value:
    """The address of the word that holds the byte at `address`."""
    return Cat(Const(0, 2), address[2:])
