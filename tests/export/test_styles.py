"""What a reader finds in the Verilog of each style."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwmad
from hwmad.circuit.options import STYLES, CoreOptions
from hwmad.data.encoding import Cut, Encoding
from hwmad.export import small as small_style
from hwmad.export.design import make_design, top_component
from hwmad.export.verilog import to_verilog
from hwmad.gateware.names import field_names
from hwmad.targets import FAMILIES
from tests import faults
from tests.hdl import icarus, lint, needs_verilator
from tests.networks import model_of, models, random_model

IRIS_FILE = Path(__file__).parents[2] / "rtl_out" / "example" / "model.json"
IRIS = hwmad.load_model(IRIS_FILE)
COLUMNS = (
    *("petal length", "petal_length", "Petal-Length", "input", "2nd", "", "温度", "x", "y", "clk"),
    *("en", "held", "held_net", "Take", "CLK", "beat", "stored0", "cut0", "layer1_unit0", "field1"),
    *("_08_", "float", "LUT4", "madaline", "translate off", "a */ b\n`include", "z" * 300),
)


def verilog_of(model, **options):
    return make_design(model, CoreOptions(**options)).verilog


def without_comments(verilog):
    return re.sub(r"//.*|/\*.*?\*/|\(\*.*?\*\)", "", verilog)


def nets_of(verilog):
    return re.findall(r"(?m)^  (?:wire|reg) (?:signed )?(?:\[\d+:0\] )?([^\s;]+)", verilog)


def with_columns(names):
    fields = tuple(hwmad.Field(name, 3, signed=True) for name in names)
    cuts = tuple(Cut(index, ">=", 1) for index in range(len(fields)))
    return replace(random_model((len(cuts), 3, 3)), encoding=Encoding(fields, cuts))


def test_every_cut_and_weight_of_the_model_file_can_be_read_in_the_plain_verilog():
    saved = json.loads(IRIS_FILE.read_text())
    verilog = verilog_of(IRIS, style="plain", stages=0)
    for index, (field, test, code) in enumerate(saved["cuts"]):
        name = saved["fields"][field]["name"]
        assert re.search(rf"wire cut{index} = {name} {test} \d'd{code};", verilog)

    for number, layer in enumerate(saved["integer"], start=1):
        for unit, (bias, row) in enumerate(zip(layer["biases"], layer["weights"], strict=True)):
            total = re.search(rf"layer{number}_unit{unit}_sum = ([^;]*);", verilog)[1]
            source = "cut" if number == 1 else "layer1_unit"
            terms = [f"({source}{at} ? {w} : {-w})" for at, w in enumerate(row) if w]
            assert re.split(r"\s+\+ ", re.sub(r"\d'sd", "", total)) == [str(bias), *terms]
    assert "wire layer1_unit3 = ~layer1_unit3_sum[4];" in verilog
    assert "*" not in without_comments(verilog)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("bus_width", [None, 8])
def test_few_nets_are_nameless(style, bus_width):
    nets = nets_of(verilog_of(IRIS, style=style, bus_width=bus_width))
    nameless = [net for net in nets if re.fullmatch(r"_\d+_|n\d+", net)]
    assert len(nameless) <= len(nets) / 10


@settings(max_examples=10)
@given(models(), st.integers(0, 5), st.booleans())
def test_every_net_of_a_plain_core_is_read(model, stages, scores):
    verilog = without_comments(verilog_of(model, style="plain", stages=stages, scores=scores))
    mentions = Counter(re.findall(r"\w+", verilog))
    # Neither declaring a net reads it, nor assigning it, nor holding a register's own value.
    mentions.subtract(nets_of(verilog) + re.findall(r"assign (\w+)", verilog))
    mentions.subtract(
        re.findall(r"(\w+) <= ", verilog) + re.findall(r"(\w+) <= .*: \1\)?;", verilog)
    )
    assert [net for net in nets_of(verilog) if mentions[net] < 1] == []


def test_the_styles_differ_in_nothing_but_their_logic(tmp_path):
    options = {"stages": 5, "bus_width": 16, "scores": True}
    small, plain = (hwmad.emit(IRIS, tmp_path / style, style=style, **options) for style in STYLES)
    assert hwmad.read_manifest(plain.folder).style == "plain"
    assert replace(plain.manifest, style="small", verilog_digest="") == replace(
        small.manifest, verilog_digest=""
    )
    assert (plain.files, plain.estimated_cells) == (small.files, None)
    assert "PASS" in icarus(plain.folder, "madaline_tb.v", "madaline.v").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style": "pretty"}, "no style 'pretty': choose from small, plain"),
        ({"style": "plain", "fold": 9}, "leave out --fold or --style"),
        ({"style": "plain", "clock": 50}, "give --stages in place of --clock"),
    ],
)
def test_a_style_that_cannot_be_had_is_refused(tmp_path, options, message):
    with pytest.raises(hwmad.HwmadError, match=message):
        hwmad.emit(IRIS, tmp_path, **options)


@pytest.mark.parametrize("family", ["generic", "ice40", "xc7"])
def test_the_small_style_groups_each_units_logic_under_its_weights(family):
    model = random_model((24, 5, 3), largest=7, seed=3)
    verilog = verilog_of(model, family=family, scores=True)
    sections = {text.split()[1]: text for text in verilog.split("\n\n") if text.startswith("  // ")}
    layer = model.integer.layers[0]
    for unit in range(layer.units):
        section = sections[f"layer1_unit{unit}:"]
        comment = " ".join(re.findall(r"// +(.*)", section))
        weights = ", ".join(f"cut{at} {weight:+}" for at, weight in enumerate(layer.weights[unit]))
        assert comment.startswith(f"layer1_unit{unit}: bias {layer.biases[unit]:+}, {weights}")
        assert f"layer1_unit{unit}_n" in section

    nets = nets_of(verilog[verilog.index("// The fields") :])
    assert {"x0", "cut0", "layer1_unit4", "score2", "decision"} <= set(nets)
    assert all(
        re.match(r"x\d|field\d|cut\d|layer\d_|score\d|argmax_|decision", net) for net in nets
    )


@needs_verilator
def test_a_large_circuits_gates_share_vectors(tmp_path, monkeypatch):
    monkeypatch.setattr(small_style, "_MOST_SINGLE_GATES", 0)
    model = random_model((60, 4, 3), largest=3)
    emitted = hwmad.emit(model, tmp_path)
    assert re.search(r"assign \{layer1_\w+, layer1_", emitted.verilog.read_text())
    assert lint(tmp_path, emitted.manifest) == ""
    assert "PASS" in icarus(tmp_path, "madaline_tb.v", "madaline.v").stdout
    assert hwmad.prove(model, rtl=tmp_path, timeout=0).verdict == "proved"


def test_units_that_are_merged_into_a_table_are_described_once_and_have_no_net():
    # Each pair of the first layer's units reads the same two bits, and gives their XOR.
    pairs = [[0] * 16 for _ in range(16)]
    joins = [[0] * 16 for _ in range(8)]
    for at in range(0, 16, 2):
        pairs[at][at : at + 2], pairs[at + 1][at : at + 2] = (1, -1), (-1, 1)
        joins[at // 2][at : at + 2] = (1, 1)
    model = model_of((pairs, [-1] * 16), (joins, [1] * 8), ([[1] * 8], [0]))
    verilog = verilog_of(model, family="xc7", stages=0)
    assert "layer1_" not in without_comments(verilog)
    assert verilog.count("layer1_unit3: bias -1, cut2 -1, cut3 +1\n") == 1


@pytest.mark.parametrize("family", FAMILIES)
def test_the_amaranth_component_and_the_printed_verilog_have_the_same_cells(tmp_path, family):
    """Both are proved from one plan, and they have the same primitives and as many registers."""
    model = random_model((20, 6, 3), largest=3)
    options = CoreOptions(family=family, stages=3, bus_width=8, scores=True)
    design = make_design(model, options)
    from_component = to_verilog(top_component(model, options), options.name)

    def cells(verilog):
        kinds = re.findall(r"(?m)^  ([A-Z]\w+) ", verilog)
        widths = re.findall(r"(?m)^  reg (?:\[(\d+):0\])?", verilog)
        return Counter(kinds), sum(int(top or 0) + 1 for top in widths)

    assert cells(from_component) == cells(design.verilog)
    folder = faults.write_core(tmp_path, design.manifest, from_component)
    assert hwmad.prove(model, rtl=folder, timeout=0).verdict == "proved"


@given(st.lists(st.one_of(st.text(max_size=9), st.sampled_from(COLUMNS)), unique=True, max_size=9))
def test_any_columns_get_different_plain_identifiers(columns):
    names = field_names([hwmad.Field(column, 1) for column in columns])
    assert len(set(names)) == len(columns)
    assert all(re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII) for name in names)


@needs_verilator
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("options", [{"bus_width": 8}, {"stages": 0}, {"name": "cut1"}], ids=str)
def test_no_column_clashes_with_a_keyword_a_net_or_the_module(tmp_path, style, options):
    model = with_columns(COLUMNS)
    emitted = hwmad.emit(model, tmp_path, style=style, **options)
    verilog = emitted.verilog.read_text()
    assert {"petal_length", "field1_petal_length", "field3_input", "held"} <= set(nets_of(verilog))
    assert verilog.isascii() and "include" not in verilog.replace("a_b_include", "")
    assert hwmad.prove(model, rtl=tmp_path, timeout=0).verdict == "proved"
    assert lint(tmp_path, emitted.manifest) == ""


@pytest.mark.parametrize("options", [{}, {"style": "plain"}, {"fold": 9}], ids=str)
def test_vivado_is_told_of_each_bus_the_clock_and_the_reset(options):
    design = make_design(IRIS, CoreOptions(**options))
    declarations = r"((?:  \(\* .* \*\)\n)+)  (?:input|output) (?:\S+ )?(\w+);"
    attributes = {
        port: dict(re.findall(r'X_INTERFACE_(\w+) = "(.*)"', lines))
        for lines, port in re.findall(declarations, design.verilog)
    }
    assert attributes.keys() == {port.name for port in design.manifest.ports}

    buses = "s_axis:m_axis:s_axil" if "fold" in options else "s_axis:m_axis"
    assert attributes["clk"] == {
        "INFO": "xilinx.com:signal:clock:1.0 clk CLK",
        "PARAMETER": f"ASSOCIATED_BUSIF {buses}, ASSOCIATED_RESET rst",
    }
    assert attributes["rst"] == {
        "INFO": "xilinx.com:signal:reset:1.0 rst RST",
        "PARAMETER": "POLARITY ACTIVE_HIGH",
    }
    assert attributes["m_axis_tlast"] == {"INFO": "xilinx.com:interface:axis:1.0 m_axis TLAST"}
    if "fold" in options:
        assert attributes["s_axil_awaddr"] == {
            "INFO": "xilinx.com:interface:aximm:1.0 s_axil AWADDR",
            "PARAMETER": "PROTOCOL AXI4LITE",
        }


def test_the_version_is_recorded_and_another_releases_is_no_edit(tmp_path):
    emitted = hwmad.emit(IRIS, tmp_path)
    assert hwmad.read_manifest(tmp_path).hwmad_version == hwmad.__version__
    for path in (emitted.verilog, tmp_path / "manifest.json"):
        assert hwmad.__version__ in path.read_text()
        path.write_text(path.read_text().replace(hwmad.__version__, "0.0.1"))
    for simulator in ("netlist", "amaranth"):
        result = hwmad.cosim(IRIS, rtl=tmp_path, simulator=simulator)
        assert (result.passed, result.notes) == (True, ())
