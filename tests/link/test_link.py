"""The real driver against a simulated board, at the UART's pins."""

import itertools
import json
import zlib
from collections import Counter

import numpy as np
import pytest

from hwmad import HwmadError, model_id
from hwmad.folded.folding import fold
from hwmad.folded.image import load_writes
from hwmad.link.driver import Driver
from hwmad.link.host import HostLink
from hwmad.verify.board.simulated import SimulatedBoard
from tests.boards import (
    FaultyPort,
    Unplugged,
    random_codes,
    right_classes,
    small_model,
    uart_levels,
)
from tests.networks import random_model

MODEL, OTHER = small_model(1), small_model(2)
FOLD = 20
CODES = random_codes(MODEL, 60)


@pytest.fixture(scope="module")
def board():
    return SimulatedBoard.parallel(MODEL)


@pytest.fixture(scope="module")
def shared_folded():
    return SimulatedBoard.folded(MODEL, FOLD)


@pytest.fixture
def folded(shared_folded):
    yield shared_folded
    Driver(shared_folded, MODEL, load=True)


def writes(model):
    return load_writes(model, fold(model, FOLD))


def crc(data):
    return zlib.crc32(data).to_bytes(4, "little")


def test_the_test_models_tell_rows_and_each_other_apart():
    assert max(Counter(right_classes(MODEL, CODES)).values()) < 40
    assert np.not_equal(right_classes(MODEL, CODES), right_classes(OTHER, CODES)).mean() > 0.5


def test_the_board_speaks_the_documented_protocol(board):
    identity = bytes.fromhex(model_id(MODEL)[:8])[::-1]
    board.write(b"\x7e\x01\x05")
    reply = board.read(1000)
    assert json.loads(reply[1:385])["version"] == 1
    assert reply == b"\x05" + reply[1:385] + identity + crc(b"\x01" + reply[:389])

    sample = b"\x7e\x10\x7d"
    label = bytes(right_classes(MODEL, MODEL.encoding.unpack([int.from_bytes(sample, "little")])))
    board.write(b"\x7e\x02\x06\x7d\x5e\x10\x7d\x5d")
    assert board.read(1000) == b"\x06" + label + crc(b"\x02\x06" + sample + label + identity)


def test_no_link_fault_gives_a_wrong_label_and_the_link_recovers(board):
    port = FaultyPort(board)
    driver = Driver(port, MODEL)
    noticed = Counter()
    kinds = [
        *itertools.product(("drop", "add", "flip"), ("out", "in")),
        ("reset", "out"),
        ("noise", "out"),
    ]
    for seed in range(1000):
        random = np.random.default_rng(seed)
        codes = random_codes(MODEL, 4, seed)
        kind, way = kinds[seed % len(kinds)]
        after = int(random.integers(24))
        value = int(random.choice([0x7D, 0x7E, *random.integers(1, 256, 4)]))
        port.arm(kind, way, after, value)

        resent = driver.link.resent
        assert driver.decide(codes).tolist() == right_classes(MODEL, codes), seed
        assert port.fault is None
        noticed[kind, way] += driver.link.resent > resent
    assert min(noticed[kind] for kind in kinds) > 60, noticed


def test_faults_in_a_long_run_cost_only_their_own_rows(board):
    class Noisy(FaultyPort):
        def write(self, data):
            if len(data) > 50:
                self.arm("flip", "out", len(data) // 2, 0x55)
            super().write(data)

    driver = Driver(Noisy(board), MODEL)
    codes = random_codes(MODEL, 600)
    assert driver.decide(codes).tolist() == right_classes(MODEL, codes)
    assert 0 < driver.link.resent < 30


def test_replies_left_by_an_earlier_program_are_not_taken_for_this_one_s(board):
    class Abandoned(FaultyPort):
        def read(self, size):
            raise Unplugged

    first, second = Driver(board, MODEL), Driver(board, MODEL)
    # With new links, both drivers use the same tags.
    first.link = HostLink(Abandoned(board))
    second.link = HostLink(board)
    with pytest.raises(Unplugged):
        first.decide(CODES)
    assert second.decide(CODES[::-1]).tolist() == right_classes(MODEL, CODES[::-1])


def test_the_link_stays_full():
    model = random_model((160, 3), density=0.1)
    driver = Driver(SimulatedBoard.parallel(model), model)
    codes = np.zeros((300, 160), int)
    start = driver.port.clocks
    driver.decide(codes)
    byte_times = (driver.port.clocks - start) / (10 * driver.description.divisor)
    assert byte_times < 1.01 * len(codes) * (3 + 20)


def test_a_core_slower_than_the_link_loses_nothing():
    model = random_model((8, 60, 60, 60, 60, 3), seed=3)
    driver = Driver(SimulatedBoard.folded(model, 10000), model)
    assert driver.description.latency > 128 * 10 * driver.description.divisor
    codes = random_codes(model, 5)
    assert driver.decide(codes).tolist() == right_classes(model, codes)
    assert driver.link.resent == 0


@pytest.mark.parametrize("error", [0.97, 1.03])
def test_the_receiver_takes_a_rate_that_is_three_percent_off(error):
    class Drifting(FaultyPort):
        def write(self, data):
            bits = np.frombuffer(uart_levels(data, divisor=1), np.uint8)
            self.board.drive(bits[np.arange(0, len(bits), error / 12).astype(int)].tobytes())

    driver = Driver(Drifting(SimulatedBoard.parallel(MODEL, clock=12_000_000)), MODEL)
    assert driver.decide(CODES[:20]).tolist() == right_classes(MODEL, CODES[:20])
    assert driver.link.resent == 0


def test_a_load_switches_the_labels_and_the_id_and_outlasts_a_reset(folded):
    driver = Driver(folded, MODEL)
    assert driver.decide(CODES).tolist() == right_classes(MODEL, CODES)
    Driver(folded, OTHER, load=True)
    folded.reset()
    assert Driver(folded, OTHER).decide(CODES).tolist() == right_classes(OTHER, CODES)
    with pytest.raises(HwmadError, match=f"holds model {model_id(OTHER)[:8]}, .* add --load"):
        driver.decide(CODES[:2])


def test_no_interrupted_load_gives_a_wrong_label(folded):
    port = FaultyPort(folded)
    outcomes = Counter()
    driver = Driver(port, MODEL)
    length = 14 * len(writes(MODEL))
    for seed in range(100):
        random = np.random.default_rng(seed)
        old = driver.model
        new = OTHER if old is MODEL else MODEL
        kind = ("drop", "add", "flip", "reset", "unplug")[seed % 5]
        port.arm(kind, "out", int(random.integers(length)), int(random.integers(1, 256)))
        try:
            list(driver.link.write(writes(new)))
        except (HwmadError, Unplugged):
            outcomes["interrupted"] += 1
        assert port.fault is None
        # Whichever model a host now believes in, it gets that model's labels or none.
        for driver.model in (old, new):
            wanted = right_classes(driver.model, CODES[:3])
            try:
                assert driver.decide(CODES[:3]).tolist() == wanted, seed
            except HwmadError as error:
                outcomes["unloaded"] += "a load was cut short" in str(error)
        driver.load(new)
        assert driver.decide(CODES[:3]).tolist() == right_classes(new, CODES[:3]), seed
    assert outcomes["interrupted"] > 85 and outcomes["unloaded"] > 150, outcomes


def test_a_load_starts_again_after_a_fault(folded):
    port = FaultyPort(folded)
    port.arm("flip", "out", 100, 4)
    assert Driver(port, OTHER, load=True).decide(CODES).tolist() == right_classes(OTHER, CODES)
    assert port.fault is None


def test_a_sample_mistaken_for_a_write_leaves_the_weights_alone(folded):
    driver = Driver(folded, MODEL)
    address, word = writes(OTHER)[0]
    request = b"\x03\x01" + address.to_bytes(3) + word.to_bytes(4)
    folded.write(b"\x7e" + request + crc(request + b"?"))
    assert driver.decide(CODES).tolist() == right_classes(MODEL, CODES)


def test_models_that_cannot_be_loaded_are_refused_with_the_difference(board, folded):
    with pytest.raises(HwmadError, match=r"its shape: \[8, 5, 4\], but the core's: \[8, 9, 4\]"):
        Driver(folded, random_model((8, 5, 4), largest=3), load=True)
    assert Driver(folded, MODEL).decide(CODES[:5]).tolist() == right_classes(MODEL, CODES[:5])
    with pytest.raises(HwmadError, match="build it with `--fold auto`"):
        Driver(board, OTHER, load=True)
