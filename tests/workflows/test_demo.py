import json

from typer.testing import CliRunner

import hwmad
from hwmad.cli import app


def test_the_demo_leaves_three_checked_cores(tmp_path):
    result = CliRunner().invoke(
        app, ["demo", "-o", str(tmp_path), "--json"], catch_exceptions=False
    )
    report = json.loads(result.stdout)
    assert result.exit_code == 0 and report["monks"]["check"]["real_accuracy"] >= 0.9
    stream = report["vibration"]
    assert stream["cosim"]["passed"] and stream["check"]["integer_accuracy"] >= 0.95
    assert hwmad.load_model(tmp_path / "vibration" / "model.json").scan.window == (128,)
    for name in ("monks", "digits"):
        folder = tmp_path / name
        assert f"module {name}" in (folder / f"{name}.v").read_text()
        assert report[name]["cosim"]["passed"] and report[name]["cosim"]["data_rows"] > 250
        labels = [
            line.rsplit(",", 1)[1] for line in (folder / "test.csv").read_text().splitlines()[1:]
        ]
        predicted = hwmad.predict(folder / "model.json", folder / "test.csv").labels
        assert sum(map(str.__eq__, labels, predicted)) >= 0.95 * len(labels)
