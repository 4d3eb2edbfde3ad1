from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.data.sums import Term
from hwmad.verify.cosim.corners import corner_rows
from hwmad.verify.cosim.traffic import script
from tests.networks import model_of, models, random_model


def test_corner_rows_reach_both_extremes_and_both_sides_of_each_threshold():
    model = random_model((200, 12, 4))
    rows = corner_rows(model)
    layer = model.integer.layers[0]
    sums = model.integer.trace(model.encoding.signals(rows))[0]
    for unit, bias in enumerate(layer.biases):
        assert {bias - 200, bias % 2 - 2, bias % 2, bias + 200} <= set(sums[:, unit])
    one_bit_apart = (rows[:, None] != rows[None, -100:]).sum(axis=2) == 1
    decisions = model.decide(rows)
    assert (one_bit_apart & (decisions[:, None] != decisions[None, -100:])).any(axis=0).sum() > 50


@settings(max_examples=40)
@given(models())
def test_corner_rows_stand_on_both_sides_of_every_cut(model):
    rows = corner_rows(model)
    assert model.encoding.unpack(model.encoding.pack(rows)).tolist() == rows.tolist()
    for cut in model.encoding.cuts:
        if model.encoding.is_sum(cut.field):
            continue
        lowest = model.encoding.fields[cut.field].lowest
        assert {cut.code, max(lowest, cut.code - 1)} <= set(rows[:, cut.field])


def test_corner_rows_reach_the_ends_of_a_sum_and_both_sides_of_its_threshold():
    fields = (Field("a", 12, signed=True), Field("b", 12))
    encoding = Encoding(fields, (Cut(2, ">=", 77),), ((Term(0, 3), Term(1, -2, 4)),))
    model = replace(model_of(([[1]], [0])), encoding=encoding)
    a, b = corner_rows(model).T
    assert {-3 * 2048 - 2 * 255, 76, 77, 3 * 2047} <= set(3 * a - 2 * (b // 16))


@settings(max_examples=40)
@given(
    rows=st.integers(1, 400),
    beats=st.integers(1, 5),
    latency=st.integers(1, 40),
    interval=st.integers(1, 12),
    seed=st.integers(0, 99),
)
def test_traffic_delivers_every_row_once_and_in_order(rows, beats, latency, interval, seed):
    core = SimpleNamespace(is_stream=True, beats=beats, latency=latency, interval=interval)
    cycles = script(core, rows, seed)
    delivered = cycles["row"][(cycles["m_axis_tvalid"] & cycles["m_axis_tready"]) == 1]
    assert delivered.tolist() == list(range(rows))
    before_reset = cycles[np.flatnonzero(cycles["rst"])[1:] - 1]
    is_blocked = (before_reset["m_axis_tvalid"] == 1) & (before_reset["s_axis_tready"] == 0)
    assert is_blocked.any()
    assert cycles["framing_error"].any() == (beats > 1)
