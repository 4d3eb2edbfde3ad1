import json
import re
import subprocess

import numpy as np
import pytest

from hwmad import Field, Model, emit
from hwmad.data.encoding import Cut, Encoding
from tests.hdl import icarus
from tests.networks import oracle, random_model

HOSTILE = (
    "*/ oops /*",
    "two\nlines\\",
    "<script>alert(1)</script>",
    '=1+1 "??/" `define $x [exit]',
    "温度 | é",
    "a b",
    "a-b",
)
FIELDS = (
    Field(HOSTILE[0], 12, signed=True, exponent=-3),
    Field(HOSTILE[1], 5, exponent=2, missing=31),
    Field(HOSTILE[2], 3, categories=HOSTILE),
    *(Field(name, 1) for name in HOSTILE[3:]),
)
CUTS = (
    Cut(0, ">=", -20),
    Cut(0, ">=", 77),
    Cut(1, "==", 31),
    Cut(2, "==", 4),
    *(Cut(i, ">=", 1) for i in range(3, 7)),
)
MODEL = Model(Encoding(FIELDS, CUTS), HOSTILE, integer=random_model((8, 6, 7), largest=5).integer)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return emit(MODEL, tmp_path_factory.mktemp("rtl"), name="odd", bus_width=16, scores=True).folder


@pytest.mark.parametrize("options", [{"stages": 0}, {}, {"bus_width": 8, "scores": True}], ids=str)
def test_the_bench_passes_and_names_the_row_of_one_changed_bit(tmp_path, options):
    emit(MODEL, tmp_path, name="odd", **options)
    run = icarus(tmp_path, "odd_tb.v", "-c", "odd.f", standard="2005")
    assert (run.returncode, run.stdout.splitlines()[0]) == (0, "PASS: 64 rows")

    vectors = tmp_path / "odd_vectors.hex"
    lines = vectors.read_text().splitlines()
    for sample, wanted in map(str.split, lines[1:]):
        assert int(wanted, 16) % 8 == oracle(MODEL, int(sample, 16))[0]
    lines[50] = f"{lines[50][:-1]}{int(lines[50][-1], 16) ^ 1:x}"
    vectors.write_text("\n".join(lines))
    run = icarus(tmp_path, "odd_tb.v", "odd.v")
    assert run.returncode != 0
    assert "FAIL: row 50: wanted" in run.stdout

    vectors.unlink()
    assert icarus(tmp_path, "odd_tb.v", "odd.v").returncode != 0


def test_the_template_compiles_in_a_users_module(folder, tmp_path):
    top = f"""
        module top(input clk, input rst);
        `include "{folder}/odd.veo"
        initial $display("end");
        endmodule"""
    (tmp_path / "top.v").write_text(top)
    assert icarus(tmp_path, "top.v", folder / "odd.v").stdout == "end\n"


def test_the_c_header_packs_samples_reads_results_and_keeps_names(folder, tmp_path):
    (tmp_path / "main.c").write_text(r"""
        #include <math.h>
        #include <stdio.h>
        #include "odd.h"
        static void show(double first, double second, const char *category) {
            uint8_t sample[ODD_SAMPLE_BYTES] = {0};
            odd_set_code(sample, ODD_FIELD_OOPS, -1);
            int refused = odd_set_number(sample, ODD_FIELD_OOPS, first);
            refused += odd_set_number(sample, 1, second);
            refused += odd_set_category(sample, 2, category);
            refused += odd_set_number(sample, ODD_FIELD_A_B_n6, 1);
            printf("%d %02x%02x%02x%02x\n", refused, sample[3], sample[2], sample[1], sample[0]);
        }
        int main(int count, char **words) {
            show(-0.01, 7.9, odd_classes[4]);
            show(1e300, 1e300, "unseen");
            show(-1e300, NAN, NULL);
            show(NAN, -3, odd_classes[0]);
            uint8_t result[ODD_RESULT_BYTES];
            for (int at = 0; at < count - 1; at++) sscanf(words[at + 1], "%hhu", &result[at]);
            printf("%d", odd_class(result));
            for (int unit = 0; unit < ODD_SCORES; unit++)
                printf(" %d", (int)odd_score(result, (uint32_t)unit));
            for (int at = 0; at < ODD_CLASSES; at++)
                printf("\n%s~%s", odd_classes[at], odd_fields[at].name);
        }""")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror", f"-I{folder}"]
    subprocess.run(["gcc", *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    sample, result = (
        int(word, 16) for word in (folder / "odd_vectors.hex").read_text().splitlines()[9].split()
    )
    ports = json.loads((folder / "manifest.json").read_text())["ports"]
    (size,) = [port["width"] // 8 for port in ports if port["name"] == "m_axis_tdata"]
    arguments = map(str, result.to_bytes(size, "little"))
    *samples, scores, names = (
        subprocess.check_output([tmp_path / "main", *arguments]).decode().split("\n", 5)
    )

    codes = np.array([[-1, 1, 4], [2047, 30, 7], [-2048, 31, 7], [-1, 0, 0]])
    words = MODEL.encoding.pack(np.hstack([codes, np.tile([0, 0, 0, 1], (4, 1))]))
    assert samples == [
        f"{refused} {word:08x}" for refused, word in zip([0, 0, 0, -1], words, strict=True)
    ]
    decision, sums = oracle(MODEL, sample)
    assert list(map(int, scores.split())) == [decision, *sums]
    assert names == "\n".join(f"{name}~{name}" for name in HOSTILE)


def test_the_datasheet_gives_the_layout_and_holds_no_markup_of_the_users(folder):
    text = (folder / "odd.md").read_text(encoding="utf-8")
    assert "| 11:0 | &#42;/ oops /&#42; | signed | 2^-3 | -2048 to 2047 |  |" in text
    assert "| 16:12 | two&#92;u000alines&#92; | unsigned | 2^2 | 0 to 30 | 31 |" in text
    assert "| 4 | 温度 &#124; é |" in text
    assert "| beats in a sample | 2 |" in text
    assert "<" not in text


def test_names_stay_out_of_the_bench_and_the_scripts_and_whole_in_the_manifest(folder):
    for name in (
        "odd_tb.v",
        "odd.f",
        "odd.sdc",
        "odd.xdc",
        "odd_vivado.tcl",
        "odd_quartus.tcl",
    ):
        assert not re.search("oops|alert|exit|[^\0-~]", (folder / name).read_text(encoding="utf-8"))
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["classes"] == [field["name"] for field in manifest["fields"]] == list(HOSTILE)
    assert [field["offset"] for field in manifest["fields"]] == [0, 12, 17, 20, 21, 22, 23]
    assert manifest["latency"] == 3


def test_the_constraints_clock_the_core_and_cover_every_other_port(folder):
    assert (folder / "odd.xdc").read_text().splitlines()[2:] == [
        "create_clock -name clk -period 10.000 [get_ports clk]",
        "set_input_delay -clock clk 0 [get_ports "
        "{rst* s_axis_tdata* s_axis_tvalid* s_axis_tlast* m_axis_tready*}]",
        "set_output_delay -clock clk 0 [get_ports "
        "{s_axis_tready* m_axis_tdata* m_axis_tvalid* m_axis_tlast* framing_error*}]",
    ]
