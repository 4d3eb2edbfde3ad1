import subprocess

import hwmad
from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.fpga.tools import find_tool
from hwmad.targets.target import FAST_ABC
from tests.networks import random_model


def test_the_first_weights_survive_a_plain_synthesis_for_ice40(tmp_path):
    """Banks of 1, 4, 7 and 8 bits leave parts of a block RAM's rows unused."""
    hwmad.emit(random_model((39, 23, 10)), tmp_path, fold=300)
    script = (
        f"{FAST_ABC}; read_verilog madaline.v; synth_ice40 -top madaline; "
        "write_verilog -noattr mapped.v"
    )
    find_tool("yosys").run("-q", "-p", script, folder=tmp_path)
    assert (tmp_path / "mapped.v").read_text().count("SB_RAM40_4K") >= 3
    defines = [f"-D{name}" for name in CELL_MODEL_DEFINES]
    sources = ["madaline_tb.v", "mapped.v", *cell_models("ice40", tmp_path)]
    subprocess.run(
        ["iverilog", "-g2012", *defines, "-o", "bench", *sources], cwd=tmp_path, check=True
    )
    run = subprocess.run(["vvp", "bench"], cwd=tmp_path, capture_output=True, text=True)
    assert "PASS" in run.stdout
