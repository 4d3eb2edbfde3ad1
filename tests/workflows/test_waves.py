"""`cosim --waves`: the network's nets beside the model's values."""

from pathlib import Path

import pytest

import hwmad
from hwmad.verify.cosim import probes
from tests.hdl import read_waves
from tests.networks import oracle

IRIS = hwmad.load_model(Path(__file__).parents[2] / "rtl_out" / "example" / "model.json")


def first_differences(waves):
    """For each net that ever differs from the model's value, the first cycle on which it does."""
    found = {}
    for name in waves["madaline"].keys() & waves["model"].keys():
        pairs = list(zip(waves["madaline"][name], waves["model"][name], strict=True))
        wrong = [at for at, (got, wanted) in enumerate(pairs) if wanted not in (None, got)]
        if wrong and name.startswith(("cut", "layer", "score")):
            assert any(wanted is not None for _, wanted in pairs)
            found[name] = wrong[0]
    return found


@pytest.mark.parametrize(
    "options",
    [
        {"style": "plain", "stages": 0},
        {"style": "plain", "stages": 6, "bus_width": 8},
        {"style": "plain", "simulator": "icarus"},
        {"scores": True},
        {"family": "ice40", "stages": 5, "bus_width": 16, "scores": True},
    ],
    ids=str,
)
def test_each_net_shows_the_models_value_in_its_own_stage(tmp_path, options):
    result = hwmad.cosim(IRIS, waves=tmp_path / "run.vcd", **options)
    waves = read_waves(tmp_path / "run.vcd", result.cycles)
    assert (result.passed, result.notes, first_differences(waves)) == (True, (), {})
    assert {"petal_width", *(f"cut{index}" for index in range(18))} <= waves["model"].keys()

    for name in ("layer1_unit0", "layer1_unit4", "score0", "score2"):
        wanted = [value for value in waves["model"][name] if value is not None]
        assert len(wanted) >= result.generated_rows and len(set(wanted)) > 1
        assert name in waves["madaline"]
    assert any(name.startswith("cut") for name in waves["madaline"])


def test_the_class_sums_are_those_of_plain_arithmetic(tmp_path):
    result = hwmad.cosim(IRIS, waves=tmp_path / "run.vcd", stages=0)
    waves = read_waves(tmp_path / "run.vcd", result.cycles)
    for cycle, word in enumerate(waves["madaline"]["x"]):
        shown = [waves["model"][f"score{unit}"][cycle] for unit in range(3)]
        assert shown == [total % 2**5 for total in oracle(IRIS, word)[1]]


def test_an_edit_shows_first_in_its_own_unit_and_a_long_run_is_cut_around_it(tmp_path, monkeypatch):
    monkeypatch.setattr(probes, "_MOST_VALUES", 0)
    verilog = hwmad.emit(IRIS, tmp_path, style="plain").verilog
    edited = verilog.read_text().replace("layer1_unit3_sum = -5'sd1", "layer1_unit3_sum = 5'sd3")
    verilog.write_text(edited)
    result = hwmad.cosim(IRIS, rtl=tmp_path, waves=tmp_path / "run.vcd")
    waves = read_waves(tmp_path / "run.vcd", result.cycles)

    differences = first_differences(waves)
    assert min(differences, key=differences.get) == "layer1_unit3_sum"
    assert not any(name.startswith(("cut", "layer1_unit2")) for name in differences)
    shown = [cycle for cycle, value in enumerate(waves["madaline"]["cut0"]) if value is not None]
    assert len(shown) == 64 and result.mismatch.cycle in shown
    assert f"only in cycles {shown[0]} to {shown[-1]}" in result.notes[0]


@pytest.mark.parametrize("options", [{"fold": 9}, {"name": "model"}], ids=str)
def test_a_folded_core_and_one_called_model_have_waves_too(tmp_path, options):
    result = hwmad.cosim(IRIS, waves=tmp_path / "run.vcd", **options)
    scopes = read_waves(tmp_path / "run.vcd", 1)
    assert result.passed
    assert ["m_axis_tdata" in names for names in scopes.values()] == [True, True]
