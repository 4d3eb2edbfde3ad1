"""The UART on its own, in Amaranth's simulator, against waveforms that are written out here."""

import pytest
from amaranth.sim import Simulator

from hwmad.link.uart import MIN_DIVISOR, Receiver, Transmitter
from tests.boards import uart_levels

DATA = bytes([0x00, 0xFF, 0x55, 0xAA, 0x01, 0x80, 0x7E])
DIVISORS = [MIN_DIVISOR, 5, 12]


def simulate(design, bench):
    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def received(levels, divisor):
    """What a receiver makes of these levels, with an idle line before and after them."""
    receiver = Receiver(divisor)
    idle = [1] * 12 * divisor
    data = bytearray()

    async def bench(context):
        for level in (*idle, *levels, *idle):
            context.set(receiver.line, level)
            if context.get(receiver.bytes.valid):
                data.append(context.get(receiver.bytes.payload))
            await context.tick()

    simulate(receiver, bench)
    return data


def transmitted(data, divisor):
    """The levels of a transmitter's line, if each byte is offered as soon as it can be."""
    transmitter = Transmitter(divisor)
    waiting = list(data)
    levels = bytearray()

    async def bench(context):
        for _ in range(10 * divisor * (len(data) + 2)):
            context.set(transmitter.bytes.valid, bool(waiting))
            if waiting:
                context.set(transmitter.bytes.payload, waiting[0])
                if context.get(transmitter.bytes.ready):
                    waiting.pop(0)
            levels.append(context.get(transmitter.line))
            await context.tick()

    simulate(transmitter, bench)
    return levels


def test_a_character_is_a_start_bit_the_lowest_bit_first_and_a_stop_bit():
    assert list(uart_levels(b"\x0d", divisor=1)) == [0, 1, 0, 1, 1, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("divisor", DIVISORS)
def test_the_transmitter_sends_bytes_back_to_back_and_then_idles(divisor):
    levels = transmitted(DATA, divisor)
    wanted = uart_levels(DATA, divisor)
    from_start_bit = levels[levels.index(0) :]
    assert levels[0] == 1
    assert from_start_bit[: len(wanted)] == wanted
    assert set(from_start_bit[len(wanted) :]) == {1}


@pytest.mark.parametrize("divisor", DIVISORS)
def test_the_receiver_offers_each_byte_once(divisor):
    assert received(uart_levels(DATA, divisor), divisor) == DATA


def test_a_byte_with_a_low_stop_bit_is_dropped():
    divisor = 8
    broken = uart_levels(b"A", divisor)[:-divisor] + bytes(divisor)
    pause = b"\1" * divisor
    assert received(broken + pause + uart_levels(b"B", divisor), divisor) == b"B"


def test_a_glitch_is_not_taken_for_a_start_bit():
    divisor = 8
    glitch = bytes(2) + b"\1" * divisor
    assert received(glitch + uart_levels(b"B", divisor), divisor) == b"B"
