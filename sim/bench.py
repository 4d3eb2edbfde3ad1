"""Send the rows of a table through a streaming core, and compare its results with the model's."""

import os
import random

import cocotb

import hwmad
from hwmad.model.rows import load_rows
from hwmad.verify.compare import result_words
from hwmad.verify.drivers import StreamDriver


def pauses(chance):
    while True:
        yield random.random() < chance


@cocotb.test()
@cocotb.parametrize(gaps=[0.0, 0.4], stalls=[0.0, 0.4])
async def results_equal_the_models(dut, gaps, stalls):
    model, manifest = hwmad.load_model(os.environ["MODEL"]), hwmad.read_manifest(os.environ["RTL"])
    codes = load_rows(model, os.environ["DATA"]).codes

    core = StreamDriver(dut, manifest)
    core.source.set_pause_generator(pauses(gaps))
    core.sink.set_pause_generator(pauses(stalls))
    await core.reset()
    results = await core.classify(model.encoding.pack(codes))

    for row, (result, wanted) in enumerate(
        zip(results, result_words(model, codes, manifest), strict=True), 1
    ):
        assert result == wanted, f"row {row}: wanted {wanted:#x}, but got {result:#x}"
