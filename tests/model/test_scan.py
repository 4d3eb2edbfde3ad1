import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwmad import HwmadError
from hwmad.model.scan import check_window
from tests.scans import FIELDS, plain_totals, random_scan, random_windows


@settings(max_examples=30, deadline=None)
@given(st.sampled_from([(4,), (13,), (5, 7), (1, 6)]), st.integers(0, 1000))
def test_the_totals_are_those_of_plain_loops(window, seed):
    model = random_scan(window, seed=seed)
    codes = random_windows(FIELDS, window, 4, seed + 1)
    wanted = [plain_totals(model, samples) for samples in codes]
    assert model.scores(codes).tolist() == wanted
    assert model.decide(codes).tolist() == [totals.index(max(totals)) for totals in wanted]


@pytest.mark.parametrize(
    ("window", "hop", "message"),
    [((128,), 60, "does not divide .* such as 64"), ((3,), 3, "at least 4"), ((4, 4), 8, "images")],
)
def test_a_bad_window_or_hop_is_named(window, hop, message):
    with pytest.raises(HwmadError, match=message):
        check_window(window, hop)
