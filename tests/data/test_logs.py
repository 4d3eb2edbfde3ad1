"""A serial capture gives the rows that the board printed, and names the lines left out."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwmad
from hwmad import HwmadError
from hwmad.data.columns import Hints
from hwmad.data.dataset import load_dataset
from hwmad.data.readers.table import read_table
from hwmad.data.streams.dataset import load_window_dataset
from tests.tables import untrained, write

VALUES = np.random.default_rng(0).integers(-400, 400, (40, 2)).tolist()
ROWS = [[a / 4, b, "idle" if index < 20 else "shake"] for index, (a, b) in enumerate(VALUES)]
BOOT = [
    "ets Jun  8 2016 00:22:57",
    "",
    "rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)",
    "configsip: 0, SPIWP:0xee",
    "load:0x3fff0018,len:4",
    'r\0l,"\x01\x8f',
    "IMU ready",
]
FORMS = [
    "{},{},{}",
    "{}\t{}\t{}",
    "{},{},{},",
    "{} {} {}",
    "{}, {}, {};",
    "ax:{},ay:{},{}",
    "ax:{} ay:{} label:{}",
    "ax = {}\tay = {}\t{}",
    "ax: {}, ay: {}, {}",
    "09:00:01.250 -> {},{},{}",
    "[2024-03-01 09:00:01.250] ax:{} ay:{} {}",
]


def lines_of(form, rows=ROWS):
    return [form.format(*row) for row in rows]


def log(folder, lines, name="log.txt"):
    return write(folder, "\r\n".join([*lines, ""]).encode("latin-1"), name)


def rows_of(table):
    a, b, label = table.columns
    return [
        [a.numbers.values[row], b.numbers.values[row], label.text(row)]
        for row in range(len(table.rows))
    ]


@pytest.mark.parametrize("form", FORMS)
def test_boot_messages_are_left_out_and_named(form, tmp_path):
    lines = lines_of(form)
    time = re.match(r"09.*> |\[.*\] |", form)[0]
    boot = [time + line for line in BOOT]
    table = read_table(log(tmp_path, [*boot, *lines[:25], *boot, *lines[25:]]), Hints())
    assert rows_of(table) == ROWS
    assert any("1, 3-7, 33, 35-39. The first is 'ets Jun" in note for note in table.notes)


@settings(max_examples=150)
@given(st.sampled_from(FORMS), st.integers(0, 45), st.integers(0, 45))
def test_a_capture_may_start_and_stop_anywhere(tmp_path_factory, form, start, stop):
    first, *lines, last = lines_of(form)
    text = "\n".join([first[start:], *lines, last[:stop]])
    table = read_table(write(tmp_path_factory.getbasetemp(), text), Hints())
    found = rows_of(table)
    offset = found.index(ROWS[1])
    assert found[offset : offset + 38] == ROWS[1:-1] and len(found) <= 40
    assert {row[2] for row in found} <= {"idle", "shake", ""}
    assert "ax" not in form or table.names[:2] == ("ax", "ay")


def test_values_go_by_their_names(tmp_path):
    lines = lines_of("ax:{},ay:{},{}")
    lines[3:5] = ["ay:7 ax:1.5 idle", "ax:2,idle"]
    found = rows_of(read_table(log(tmp_path, lines), Hints()))
    np.testing.assert_equal(found[2:6], [ROWS[2], [1.5, 7, "idle"], [2, np.nan, "idle"], ROWS[5]])


def test_named_values_may_have_decimal_commas(tmp_path):
    lines = [line.replace(".", ",") for line in lines_of("ax:{};ay:{};{}")]
    assert rows_of(read_table(log(tmp_path, lines), Hints())) == ROWS


@pytest.mark.parametrize("cell", ["k=3", '"a=1, b=2"', "caf\ufffd"])
def test_a_table_with_odd_categories_is_no_log(cell, tmp_path):
    text = "\n".join(["# " + "-" * 9] * 40 + ["a,b,label", *lines_of(cell + ",{1},{2}")])
    table = read_table(write(tmp_path, text.replace("\n", "\r\n")), Hints())
    assert (len(table.rows), table.columns[0].text(0)) == (40, cell.strip('"'))


def test_predict_labels_every_line_that_the_model_can_read(tmp_path):
    model = untrained(log(tmp_path, lines_of("ax:{},ay:{},{}")))
    wanted = list(hwmad.predict(model, np.array([row[:2] for row in ROWS])).labels)
    assert len(set(wanted)) == 2
    for form, cut, last in [("ay:{1} ax:{0}", "y:3 ax:1", "ay:4 a"), ("{},{}", "5", "3.")]:
        result = hwmad.predict(model, log(tmp_path, [cut, *lines_of(form), last]))
        assert list(result.labels) == wanted
        assert "1, 42" in result.notes[0]
    for form in ("ax:{},ay:{}", "{},{}"):
        lines = [*lines_of(form + ",{}", ROWS[:-1]), *lines_of(form, ROWS[-1:])]
        assert list(hwmad.predict(model, log(tmp_path, lines)).labels) == wanted


@pytest.mark.parametrize(
    "form", ["{},{},{}", "{}, {}, {}", "{};{};{};", "\x1b[32m{},{},{}\x1b[0m\0"]
)
@pytest.mark.parametrize("place", [0, 7, 40])
def test_a_header_may_come_again(form, place, tmp_path):
    header, lines = form.format("ax", "ay", "label"), lines_of(form)
    table = read_table(log(tmp_path, [header, *lines[:place], header, *lines[place:]]), Hints())
    assert (table.names, rows_of(table)) == (("ax", "ay", "label"), ROWS)
    assert f"headers: {place + 2}." in table.notes[0]


def test_a_header_may_come_every_few_lines(tmp_path):
    lines = ["ax,ay,label", *lines_of("{},{},{}", ROWS[:4])] * 90
    assert rows_of(read_table(log(tmp_path, lines), Hints())) == ROWS[:4] * 90


def test_no_window_crosses_a_reset(tmp_path):
    lines = lines_of("{},{},{}")
    path = log(tmp_path, ["a,b,label", *lines[:10], "3.2", *BOOT, "a,b,label", *lines[10:]])
    assert sorted(load_window_dataset(path, (10,)).training.labels) == [0, 0] + [1] * 11


def test_hexadecimal_numbers(tmp_path):
    lines = [f"{b + 400:#05x},0X{b % 256:02X},{label}" for _, b, label in ROWS]
    dataset = load_dataset(log(tmp_path, lines))
    assert dataset.codes.tolist() == [[b + 400, b % 256] for _, b, _ in ROWS]


@pytest.mark.parametrize("cell", ["{}V", "{}%", "T={}", "[{}]", "{} m/s²", "{}°C", "v{}", "{1:X}"])
def test_decorated_numbers_are_refused(cell, tmp_path):
    cells = [cell.replace("{}", "{0}").format(abs(a), b + 400) for a, b, _ in ROWS]
    lines = [f"{text},{b},{label}" for text, (_, b, label) in zip(cells, ROWS, strict=True)]
    with pytest.raises(HwmadError, match=r"column 'a': .* is not a plain number"):
        load_dataset(log(tmp_path, ["a,b,label", *lines, *lines]))


def test_codes_that_may_be_numbers_get_a_note(tmp_path):
    lines = lines_of("T{1},{0},{2}")
    dataset = load_dataset(log(tmp_path, ["a,b,label", *lines, *lines]))
    assert any("'a' is not read as numbers" in note for note in dataset.notes)


PLAIN = lines_of("{},{},{}")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["IMU ready", "", *PLAIN[:9], "1,2", *PLAIN[9:]], "(line 12) has 2 cells"),
        (["ax,ay,label", *PLAIN, "ay,ax,label", *PLAIN], "'ay' is not a plain number"),
        ([line for a, b, _ in ROWS for line in (f"ax:{a}", f"ay:{b}")], "a sample on one line"),
        (
            ["X,CH1,CH2,Start,Increment,", "Sequence,Volt,Volt,-6e-3,1e-5", *lines_of("7,{},{},")],
            "line 1 has 6 cells where the rows have 3",
        ),
    ],
)
def test_the_real_cause_is_named(lines, message, tmp_path):
    with pytest.raises(HwmadError, match=re.escape(message)):
        load_dataset(log(tmp_path, lines))
