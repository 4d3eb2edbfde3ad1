"""The files that take a core into other tools, each checked by the tool that it is for."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import hwmad
from hwmad import Field, HwmadError, emit
from hwmad.cli import app
from hwmad.data.encoding import Encoding
from hwmad.export.companions import companion_files
from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.fpga.report import Measured
from tests.networks import random_model

MODEL = random_model((12, 6, 3), largest=3)


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folded(tmp_path_factory):
    return emit(MODEL, tmp_path_factory.mktemp("folded"), name="net", fold=16)


def companions(manifest, **options):
    return companion_files(manifest, [(0, 0)], **options)


def write_companions(folder, manifest):
    for name, text in companions(manifest).items():
        (folder / name).write_text(text)


@pytest.mark.parametrize("options", [{"stages": 0}, {"bus_width": 8}, {"fold": 16}], ids=str)
def test_the_vhdl_component_has_the_ports_of_the_verilog(tmp_path, options):
    emit(MODEL, tmp_path, name="net", **options)
    declared = r"^\s*(in|out)put\s+(?:wire\s+|reg\s+)?(?:\[(\d+):0\]\s+)?(\w+)"
    ports = re.findall(declared, (tmp_path / "net.v").read_text(), re.MULTILINE)
    assert len(ports) >= 2

    # GHDL reads no Verilog, so an entity with the same ports stands in for the module.
    types = {
        name: f"std_logic_vector({top} downto 0)" if top else "std_logic" for _, top, name in ports
    }
    libraries = "library ieee; use ieee.std_logic_1164.all;"
    (tmp_path / "top.vhd").write_text(f"""
        {libraries}
        entity net is
          port ({"; ".join(f"{name} : {mode} {types[name]}" for mode, _, name in ports)});
        end;
        architecture empty of net is begin
          process begin report "bound"; wait; end process;
        end;

        {libraries} use work.net_pkg.all;
        entity top is end;
        architecture test of top is
          {" ".join(f"signal {name} : {kind};" for name, kind in types.items())}
          for core : net use entity work.net;
        begin
          core : net port map ({", ".join(f"{name} => {name}" for name in types)});
        end;""")
    run(tmp_path, "ghdl", "-a", "--std=93", "-Werror", "net_pkg.vhd", "top.vhd")
    assert "bound" in run(tmp_path, "ghdl", "--elab-run", "--std=93", "top")


@pytest.mark.parametrize(
    "name", ["_", "_a", "a_", "a__b", "entity", "Signal", "STD_LOGIC", "work", "CLK", "vunit"]
)
def test_the_vhdl_is_legal_whatever_the_module_is_called(folded, tmp_path, name):
    write_companions(tmp_path, replace(folded.manifest, name=name))
    text = (tmp_path / f"{name}_pkg.vhd").read_text()
    (use,) = re.findall(r"use work\..*;", text)
    (component,) = re.findall(r"component (\S+) is", text)
    assert component.strip("\\") == name

    (tmp_path / "top.vhd").write_text(f"""
        library ieee; use ieee.std_logic_1164.all; {use}
        entity top is port (a : in std_logic); end;
        architecture test of top is
          for all : {component} use open;
        begin end;""")
    for standard in ("93", "08"):
        run(tmp_path, "ghdl", "-a", f"--std={standard}", f"{name}_pkg.vhd", "top.vhd")


@pytest.mark.parametrize(("name", "family"), [("on", "generic"), ("_1", "xc7")])
def test_fusesoc_runs_the_bench_and_gives_a_design_only_the_core(tmp_path, name, family):
    emit(MODEL, tmp_path / "rtl", name=name, family=family)
    (tmp_path / "top.core").write_text(f"""CAPI=2:
name: ::top:0
filesets: {{rtl: {{depend: ["hwmad:cores:{name}"]}}}}
targets: {{default: {{filesets: [rtl], toplevel: top, flow: sim, flow_options: {{tool: icarus}}}}}}
""")
    (tmp_path / "fusesoc.conf").write_text(f"[main]\ncache_root = {tmp_path / 'cache'}\n")
    fusesoc = [sys.executable, "-m", "fusesoc.main", "--config=fusesoc.conf", "--cores-root=."]
    assert "PASS: " in run(tmp_path, *fusesoc, "run", "--target=sim", f"hwmad:cores:{name}")

    run(tmp_path, *fusesoc, "run", "--setup", "--work-root=design", "top")
    sources = (tmp_path / "design" / "src").rglob("*.*")
    assert [path.name for path in sources] == [f"{name}.v"]


@pytest.mark.parametrize(
    ("family", "options"),
    [("generic", {}), ("xc7", {}), ("ice40", {}), ("ecp5", {}), ("ecp5", {"fold": 64})],
    ids=str,
)
def test_the_datasheets_bench_command_works_as_printed(tmp_path, family, options):
    emit(random_model((40, 6, 3), largest=7), tmp_path, family=family, scores=True, **options)
    (command,) = re.findall(r"^    (iverilog .*)", (tmp_path / "madaline.md").read_text(), re.M)
    assert run(tmp_path, "sh", "-c", command).startswith("PASS: ")


@pytest.mark.parametrize("family", ["xc7", "ice40", "ecp5"])
def test_the_primitives_models_equal_yosyss(folded, tmp_path, family):
    library = companions(replace(folded.manifest, family=family))["net.vlib"]
    (tmp_path / "net.vlib").write_text(library)
    random = np.random.default_rng(0)

    # Each model gets a few random tables, and the same random inputs under either library.
    instances, inputs_used, outputs_used = [], 0, 0
    header = r"module (\w+) (?:#\((.*?)\)\s+)?\(output (.*?), input (.*?)\);"
    for module, parameters, outputs, inputs in 8 * re.findall(header, library):
        values = [
            f'.{each}("{random.choice(["YES", "NO"])}")'
            if each.startswith("INJECT")
            else f".{each}(64'h{random.bytes(8).hex()})"
            for each in re.findall(r"(\w+) =", parameters)
        ]
        pins = []
        for pin in re.findall(r"\b[A-Z]\w*", outputs):
            width = 4 if module == "CARRY4" else 1
            pins.append(f".{pin}(y[{outputs_used} +: {width}])")
            outputs_used += width
        for pin in re.findall(r"\b[A-Z]\w*", inputs):
            width = 4 if module == "CARRY4" and pin in ("DI", "S") else 1
            pins.append(f".{pin}(x[{inputs_used % 28} +: {width}])")
            inputs_used += width
        given = f"#({', '.join(values)})" if values else ""
        instances.append(f"{module} {given} u{len(instances)} ({', '.join(pins)});")
    assert len(instances) == 8 * library.count("endmodule")

    (tmp_path / "bench.v").write_text(f"""
        module bench; reg [31:0] x; wire [{outputs_used - 1}:0] y;
        {" ".join(instances)}
        initial repeat (300) begin x = $random; #1 $display("%b", y); end
        endmodule""")
    printed = []
    defines = [f"-D{macro}" for macro in CELL_MODEL_DEFINES]
    for models in (["net.vlib"], cell_models(family, tmp_path)):
        run(tmp_path, "iverilog", "-g2012", *defines, "-s", "bench", "bench.v", *models)
        printed.append(run(tmp_path, "vvp", "a.out"))
    assert printed[0] == printed[1]
    assert set(printed[0]) == set("01\n")


LOADER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "net.h"
#include "other.h"

/* The registers read as the two numbers on the command line: the signature, and the model's id. */
static uint32_t bus_read(void *bus, uint32_t address) {
    return (uint32_t)strtoul(((char **)bus)[address == 0 ? 1 : address == 12 ? 2 : 0], NULL, 10);
}
static void bus_write(void *bus, uint32_t address, uint32_t word) {
    (void)bus;
    printf("%x %08x\n", address, word);
}
int main(int count, char **arguments) {
    (void)count;
    printf("%d\n", net_load(other, sizeof other / sizeof *other, bus_write, bus_read, arguments));
}
"""


def test_the_c_header_loads_a_model_with_the_writes_of_hwmad_weights(folded, tmp_path):
    other = random_model((12, 6, 3), largest=3, seed=1)
    hwmad.save_model(other, tmp_path / "other.json")
    command = ["weights", str(tmp_path / "other.json"), "--rtl", str(folded.folder)]
    writes = CliRunner().invoke(app, command).stdout
    (tmp_path / "other.h").write_text(CliRunner().invoke(app, [*command, "--c", "other"]).stdout)
    (tmp_path / "main.c").write_text(LOADER)
    flags = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", f"-I{folded.folder}"]
    run(tmp_path, "gcc", "-std=c99", *flags, "main.c", "-o", "main")

    signature = int(writes.split()[1], 16)
    identifier = int(hwmad.model_id(other)[:8], 16)
    assert run(tmp_path, "./main", str(signature), str(identifier)) == writes + "0\n"
    assert run(tmp_path, "./main", str(signature ^ 1), str(identifier)) == "-1\n"
    assert run(tmp_path, "./main", str(signature), "0") == writes + "-2\n"


def example(page, language):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    (code,) = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    return code


def test_the_manuals_examples_compile(folded, tmp_path):
    write_companions(tmp_path, replace(folded.manifest, name="madaline"))
    words = hwmad.weights(MODEL, rtl=folded.folder).c_array("other_model")
    (tmp_path / "other_model.h").write_text(words)
    (tmp_path / "load.c").write_text(example("folding.md", "c"))
    run(tmp_path, "gcc", "-Wall", "-Werror", "-c", "load.c")

    emit(MODEL, tmp_path / "rtl", stages=0)
    (tmp_path / "top.vhd").write_text(example("flows.md", "vhdl"))
    run(tmp_path, "ghdl", "-a", "rtl/madaline_pkg.vhd", "top.vhd")


def test_a_c_array_needs_a_c_name(folded):
    with pytest.raises(HwmadError, match="cannot name a C array"):
        hwmad.weights(MODEL, rtl=folded.folder).c_array("a[]; //")


def test_the_datasheet_has_the_version_and_any_measurement(folded):
    plain = companions(folded.manifest)["net.md"]
    assert f"hwmad {hwmad.__version__} " in plain and "Fmax" not in plain

    measured = Measured(device="iCE40 HX8K", cells=1234, flip_flops=56, block_rams=7, fmax=98.76)
    text = companions(folded.manifest, measured=measured)["net.md"]
    for cell in ("| iCE40 HX8K |", "cells | 1,234 |", "flops | 56 |", "RAMs | 7 |", "| 98.8 MHz |"):
        assert cell in text
    unplaced = companions(folded.manifest, measured=replace(measured, fmax=None))["net.md"]
    assert "not placed and routed" in unplaced


def manifest_of(folder, fields):
    model = random_model((len(fields), 2), density=0.05)
    model = replace(model, encoding=Encoding(tuple(fields), model.encoding.cuts))
    return emit(model, folder, name="net", stages=0).manifest


def input_section(manifest, **options):
    return companions(manifest, **options)["net.md"].partition("## Input")[2].partition("##")[0]


def test_runs_of_like_fields_take_one_row_each(tmp_path):
    lanes = [Field(f"a{index}", 12, position=4 + 16 * index) for index in range(40)]
    packed = [Field(f"b{index}", 12) for index in range(30)]
    manifest = manifest_of(tmp_path, [*lanes, *packed, Field("last", 12, signed=True)])
    assert re.findall(r"^\| (\d.*?) \| (.*?) \|", input_section(manifest), re.MULTILINE) == [
        ("12 from bit 4 + 16i", "a0 to a39, for i from 0 to 39"),
        ("12 from bit 640 + 12i", "b0 to b29, for i from 0 to 29"),
        ("1011:1000", "last"),
    ]
    assert '[4 + 16*i +: 12] "a0" to "a39"' in (tmp_path / "net.veo").read_text()
    assert len(json.loads((tmp_path / "manifest.json").read_text())["fields"]) == 71


def test_an_image_is_described_by_its_shape_and_pixel_order(tmp_path):
    alike = manifest_of(tmp_path, [Field(f"p{index}", 8) for index in range(72)])
    text = input_section(alike, image=[8, 9])
    assert "8 pixels high and 9 wide" in text and "is field 9r + c" in text
    assert "| 8 from bit 0 + 8i | p0 to p71" in text
    for not_its_shape in ([8, 8], [-8, -9], "8x9", [8, 9, 1]):
        assert "pixel" not in input_section(alike, image=not_its_shape)

    unlike = manifest_of(tmp_path, [Field(f"p{index}", 7 + index % 2) for index in range(72)])
    text = input_section(unlike, image=(8, 9))
    assert "8 pixels high" in text and "not alike" in text and "|" not in text


@pytest.mark.parametrize("option", ["--version", "--help"])
def test_the_version_and_the_help_import_nothing_heavy(option):
    command = [sys.executable, "-X", "importtime", "-m", "hwmad", option]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (f"hwmad {hwmad.__version__}\n" if option == "--version" else "--version") in done.stdout
    assert not re.search(r"\| +(numpy|scipy|amaranth|numba|sklearn|jinja2)$", done.stderr, re.M)
