from hypothesis import given, settings
from hypothesis import strategies as st

import hwmad
from tests.networks import models


@settings(max_examples=24)
@given(
    models(), st.sampled_from(["ice40", "ecp5", "xc7"]), st.sampled_from([0, 0, 3]), st.booleans()
)
def test_mapped_verilog_of_any_model_equals_it(model, family, stages, scores):
    result = hwmad.cosim(model, family=family, stages=stages, scores=scores)
    assert result.passed, result.failure
