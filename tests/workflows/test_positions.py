"""Fields at given bit positions, from the --fields file to the core's pins."""

import json
import random
import re
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hwmad
from hwmad import Field, HwmadError
from hwmad.data.encoding import Encoding
from hwmad.export.design import read_design
from hwmad.link.driver import Driver
from hwmad.verify.board.simulated import SimulatedBoard
from tests.hdl import evaluate
from tests.tables import write

# Out of order, with gaps below, between and inside bytes. "mode" follows "right", at bit 16.
LANES = [
    {"name": "left", "width": 12, "signed": True, "position": 36},
    {"name": "right", "width": 12, "position": 4},
    {"name": "mode", "width": 2},
]
FIELD_BITS = 0xFFF0_0003_FFF0


def word_of(left, right, mode):
    return (int(left) % 4096) << 36 | int(mode) << 16 | int(right) << 4


@pytest.fixture(scope="module")
def rows():
    return np.random.default_rng(0).integers([-2048, 0, 0], [2048, 4096, 4], (120, 3))


@pytest.fixture(scope="module")
def table(rows, tmp_path_factory):
    lines = [f"{a},{b},{c},{'high' if a + b + 500 * c > 2800 else 'low'}\n" for a, b, c in rows]
    return write(tmp_path_factory.mktemp("table"), "left,right,mode,label\n" + "".join(lines))


@pytest.fixture(scope="module")
def model(table, tmp_path_factory):
    fields = write(tmp_path_factory.mktemp("fields"), json.dumps(LANES))
    return hwmad.train(table, fields=fields, hidden=[4], weight_bits=3).model


def test_encode_puts_each_field_in_its_lane_and_zeros_between(model, table, rows):
    words = hwmad.encode(model, table)
    assert (words.width, words.words) == (48, [word_of(*row) for row in rows])


def test_the_verilog_reads_the_lanes_and_ignores_the_gaps(model, table, rows, tmp_path):
    hwmad.emit(model, tmp_path, stages=0)
    noise = random.Random(0)
    words = [word_of(*row) | noise.getrandbits(48) & ~FIELD_BITS for row in rows]
    labels = [model.classes[code] for code in evaluate(tmp_path, read_design(tmp_path), words)]
    assert labels == hwmad.predict(model, table).labels and len(set(labels)) == 2


@pytest.mark.parametrize(
    ("options", "outcome"),
    [({"bus_width": 8, "family": "xc7"}, "proved"), ({"bus_width": 16, "fold": 32}, "unknown")],
    ids=["parallel", "folded"],
)
def test_a_streaming_core_is_cosimulated_and_proved(model, table, tmp_path, options, outcome):
    hwmad.emit(model, tmp_path, **options)
    assert hwmad.cosim(model, table, rtl=tmp_path).passed
    assert hwmad.prove(model, rtl=tmp_path).verdict == outcome


def test_the_serial_link_follows(model, table, rows):
    decisions = Driver(SimulatedBoard.parallel(model), model).decide(rows)
    assert model.labels(decisions) == hwmad.predict(model, table).labels


def test_the_header_and_the_datasheet_follow(model, tmp_path):
    hwmad.emit(model, tmp_path, name="net")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "net.h"
        int main(void) {
            uint8_t sample[NET_SAMPLE_BYTES] = {0};
            net_set_number(sample, NET_FIELD_LEFT, -3);
            net_set_number(sample, NET_FIELD_RIGHT, 0xABC);
            net_set_number(sample, NET_FIELD_MODE, 2);
            for (int at = NET_SAMPLE_BYTES; at--;) printf("%02x", sample[at]);
        }""")
    subprocess.run(["gcc", "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"]) == b"ffd00002abc0"

    datasheet = (tmp_path / "net.md").read_text()
    for text in ("| 47:36 | left |", "| 15:4 | right |", "| 17:16 | mode |", "to no field"):
        assert text in datasheet


def test_retraining_keeps_the_layout_and_a_folded_core_takes_no_other(model, table, tmp_path):
    hwmad.emit(model, tmp_path, fold=32)
    from_manifest = hwmad.train(table, fields=tmp_path / "manifest.json", rule="perceptron").model
    alike = hwmad.train(table, like=model, seed=1).model
    assert from_manifest.encoding.offsets == alike.encoding.offsets == (36, 4, 16)
    assert hwmad.weights(alike, rtl=tmp_path).writes

    hwmad.save_model(model, tmp_path / "model.json")
    moved = (tmp_path / "model.json").read_text().replace('"position":4}', '"position":0}')
    with pytest.raises(HwmadError, match=r"other fields \(.*positions\)"):
        hwmad.weights(write(tmp_path, moved), rtl=tmp_path)


def test_an_import_takes_positions(tmp_path):
    np.savez(tmp_path / "net.npz", w0=[[1, 1, 1]], b0=[0], readout="sign")
    model = hwmad.import_model(
        tmp_path / "net.npz", fields=write(tmp_path, json.dumps(LANES))
    ).model
    assert hwmad.encode(model, np.array([[-3, 0xABC, 2]])).hex == ["ffd00002abc0"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"position": 15}, "'left' begins at bit 15, inside field 'right', which has bits 4 to 15"),
        ({"position": 17}, "'left' begins at bit 17, inside field 'mode'"),
        ({"position": -1}, "'left' has the position -1: give a bit from 0 to 65,535"),
        ({"position": 10**12}, "give a bit from 0 to 65,535"),
        ({"position": "36"}, "Expected `int | null`, got `str` - at `$[0].position`"),
        ({"position": 36.5}, "got `float`"),
        ({"offset": 36}, "'missing', 'position'"),
    ],
)
def test_a_bad_position_is_refused(table, tmp_path, change, message):
    fields = write(tmp_path, json.dumps([LANES[0] | change, *LANES[1:]]))
    with pytest.raises(HwmadError, match=re.escape(message)):
        hwmad.train(table, fields=fields)


def test_a_field_for_every_column_takes_no_position(table):
    with pytest.raises(HwmadError, match="stands for 3 inputs, which cannot share one position"):
        hwmad.train(table, fields=[Field("*", 12, position=4)])


@given(st.lists(st.tuples(st.integers(0, 70), st.integers(1, 53), st.booleans()), min_size=1))
def test_words_and_bits_agree_with_plain_integers_for_any_layout(shapes):
    draw = random.Random(0)
    fields, top = [], 0
    for gap, width, signed in shapes:
        fields.append(Field(f"f{len(fields)}", width, signed=signed, position=top + gap))
        top += gap + width
    draw.shuffle(fields)
    codes = [draw.randint(field.lowest, field.highest) for field in fields]
    placed = zip(codes, fields, strict=True)
    word = sum(code % 2**field.width * 2**field.position for code, field in placed)

    encoding = Encoding(tuple(fields), ())
    assert encoding.pack(np.array([codes])) == [word]
    assert encoding.bits(np.array([codes])).tolist() == [[word >> bit & 1 for bit in range(top)]]
    assert encoding.unpack([word]).tolist() == [codes]
