"""The files of a scanning core: its Verilog's names, its companions, its size and its clock."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest

import hwmad
from hwmad.circuit.certificate import CertificateError
from hwmad.circuit.options import STYLES, CoreOptions
from hwmad.circuit.scanning.machine import plan_machine
from hwmad.circuit.scanning.parts import checked_accumulators
from hwmad.cost.scan import ScanPrices, scan_size
from hwmad.data.encoding import Field
from hwmad.export.certificate import read_checked_parts
from hwmad.export.design import make_design
from hwmad.fpga.synthesis import measure
from tests.hdl import icarus, lint, needs_verilator
from tests.scans import plain_totals, random_scan

SIGNAL = random_scan((24,), 8, classes=6)
IMAGE = random_scan((5, 6), classes=3, seed=1)
CORES = [
    (SIGNAL, {"family": "xc7"}),
    (SIGNAL, {"style": "plain", "scores": True}),
    (IMAGE, {"framing": "video", "scores": True}),
    (IMAGE, {"family": "ice40", "stages": 3}),
]


@pytest.mark.parametrize(("model", "options"), CORES)
def test_the_bench_passes_and_names_the_window_of_one_changed_bit(tmp_path, model, options):
    hwmad.emit(model, tmp_path, **options)
    files = ["madaline_tb.v", "madaline.v", *(path.name for path in tmp_path.glob("*.vlib"))]
    assert icarus(tmp_path, *files, standard="2005").stdout.startswith("PASS: 64 rows")

    vectors = tmp_path / "madaline_vectors.hex"
    heading, *lines = vectors.read_text().splitlines()
    rows = [[int(word, 16) for word in line.split()] for line in lines]
    samples = [(((word & 31) ^ 16) - 16, word >> 5) for word, _ in rows]
    ends = range(model.scan.samples, len(rows) + 1, model.scan.hop)
    class_mask = (1 << (len(model.classes) - 1).bit_length()) - 1
    for end in ends:
        totals = plain_totals(model, samples[end - model.scan.samples : end])
        assert rows[end - 1][1] & class_mask == totals.index(max(totals))
    assert len({rows[end - 1][1] & class_mask for end in ends}) > 1

    sample, wanted = rows[ends[49] - 1]
    lines[ends[49] - 1] = f"{sample:x} {wanted ^ 1:x}"
    vectors.write_text("\n".join([heading, *lines]))
    assert "FAIL: row 50: wanted" in icarus(tmp_path, *files).stdout


@needs_verilator
@pytest.mark.parametrize(("model", "options"), CORES)
def test_the_verilog_passes_lint(tmp_path, model, options):
    assert lint(tmp_path, hwmad.emit(model, tmp_path, **options).manifest) == ""


def test_the_companions_describe_the_window_and_the_framing(tmp_path):
    hwmad.emit(IMAGE, tmp_path, name="eye", framing="video")
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert [manifest[key] for key in ("window", "hop", "framing")] == [[5, 6], 30, "video"]
    assert "| window | 5 rows of 6 samples |" in (tmp_path / "eye.md").read_text()
    assert "axis:1.0 s_axis TUSER" in (tmp_path / "eye.v").read_text()
    for ending in (".md", ".veo", "_pkg.vhd", ".sdc"):
        assert "s_axis_tuser" in (tmp_path / f"eye{ending}").read_text()

    (tmp_path / "main.c").write_text(
        '#include "eye.h"\nint main(void) { return EYE_WINDOW + EYE_HOP + EYE_ROWS * EYE_COLUMNS; }'
    )
    subprocess.run(["cc", "-std=c99", "main.c"], cwd=tmp_path, check=True)
    assert subprocess.run(["./a.out"], cwd=tmp_path).returncode == 90


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("names", [("tap0", "sum1"), ("take", "closed"), ("scan_row", "beat_last")])
def test_no_column_takes_the_name_of_another_net(tmp_path, style, names):
    model = random_scan((5, 6), fields=tuple(Field(name, 4) for name in names))
    hwmad.emit(model, tmp_path, style=style, framing="video")
    assert icarus(tmp_path, "madaline_tb.v", "madaline.v").stdout.startswith("PASS")


@pytest.mark.parametrize("style", STYLES)
def test_both_styles_name_their_nets_alike(style):
    verilog = make_design(SIGNAL, CoreOptions(style=style)).verilog
    declared = set(re.findall(r"(?:wire|reg)(?: signed)?(?: \[\d+:0\])? (\w+)", verilog))
    wanted = {"a", "quantity0", f"cut{SIGNAL.scan.taps[0].cut}", "tap0", "layer1_unit3"}
    assert wanted | {"count5", "sum5", "total5", "decision"} <= declared


def test_the_saved_certificate_is_for_this_model_alone(tmp_path):
    manifest = hwmad.emit(IMAGE, tmp_path, family="xc7").manifest
    assert read_checked_parts(IMAGE, manifest, tmp_path).argmax
    assert read_checked_parts(random_scan((5, 6), classes=3, seed=2), manifest, tmp_path) is None


@pytest.mark.parametrize("part", ["cuts", "network", "argmax"])
def test_a_part_with_one_wrong_output_is_refused(part):
    machine = plan_machine(IMAGE, CoreOptions())
    assert checked_accumulators(IMAGE, IMAGE.scan, machine.parts) == machine.accumulators

    circuit = getattr(machine.parts, part)
    *others, last = circuit.outputs
    wrong = replace(machine.parts, **{part: replace(circuit, outputs=(*others, last ^ 1))})
    with pytest.raises(CertificateError):
        checked_accumulators(IMAGE, IMAGE.scan, wrong)


@pytest.mark.parametrize("family", ["ice40", "xc7"])
def test_the_size_is_a_close_upper_bound(family):
    model = random_scan((64,), classes=6, taps=30, hidden=(16,))
    design = make_design(model, CoreOptions(family=family))
    measured = measure(design.verilog, "madaline", family, place=False).cells
    assert measured <= scan_size(model, family).cells <= 1.08 * measured


def test_sizes_and_prices_need_no_amaranth():
    program = "import sys, hwmad.cost.scan; sys.exit('amaranth' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_price_of_a_delay_line_follows_the_family():
    assert ScanPrices.of("ice40").delay_line([0, 7, 63]) == 64  # A cell for each flip-flop.
    assert 0 < ScanPrices.of("ecp5").delay_line([0, 7, 63]) < 64  # They lie beside the cells.
    assert ScanPrices.of("xc7").delay_line([63]) == 2  # Two shift-register LUTs of 32 bits.


def test_a_clock_adds_stages_until_a_loop_sets_the_limit(tmp_path):
    model = random_scan((16,), taps=40, hidden=(24,))
    slow, fast = (hwmad.emit(model, tmp_path, family="xc7", clock=mhz) for mhz in (20, 200))
    assert slow.manifest.stages == 1 < fast.manifest.stages
    with pytest.raises(hwmad.HwmadError, match="no pipelining can meet 600 MHz"):
        hwmad.emit(model, tmp_path, family="xc7", clock=600)
