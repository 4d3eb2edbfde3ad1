"""Send the rows of a table through a streaming core, and compare its results with the model's.

The Makefile passes the paths in the environment, as MODEL, DATA and RTL.
"""

import os
import random

import cocotb

import hwmad
from hwmad.model.rows import load_rows
from hwmad.verify.compare import result_words
from hwmad.verify.drivers import StreamDriver


def pauses(chance):
    """For each clock, whether to pause, which happens with this `chance`."""
    while True:
        yield random.random() < chance


@cocotb.test()
@cocotb.parametrize(gaps=[0.0, 0.4], stalls=[0.0, 0.4])
async def results_equal_the_models(dut, gaps, stalls):
    """`gaps` is the chance that the source pauses on a clock, and `stalls` that the sink does."""
    model = hwmad.load_model(os.environ["MODEL"])
    manifest = hwmad.read_manifest(os.environ["RTL"])
    codes = load_rows(model, os.environ["DATA"]).codes

    core = StreamDriver(dut, manifest)
    core.source.set_pause_generator(pauses(gaps))
    core.sink.set_pause_generator(pauses(stalls))
    await core.reset()
    if model.scan:
        results = [await core.classify_window(model.encoding.pack(window)) for window in codes]
    else:
        results = await core.classify(model.encoding.pack(codes))

    expected = result_words(model, codes, manifest)
    for row, (result, wanted) in enumerate(zip(results, expected, strict=True), 1):
        assert result == wanted, f"row {row}: wanted {wanted:#x}, but got {result:#x}"
