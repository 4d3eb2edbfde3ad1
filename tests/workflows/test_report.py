"""The report's figures, and the page as a browser shows it."""

import html
import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

import hwmad
from hwmad import HwmadError
from hwmad.cli import app
from hwmad.export.checks import record_check
from hwmad.files import digest
from hwmad.fpga.record import BuildRecord
from hwmad.link.protocol import Description
from hwmad.wording import shape_in_words
from tests.networks import model_of, random_model
from tests.tables import HOSTILE, untrained, write

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)

# The page allows no script, so one outside its frame measures it.
FRAME = """<!doctype html><meta charset="utf-8"><body onload="
document.body.textContent = JSON.stringify([...document.querySelectorAll('iframe')].map(frame => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    columns: new Set(all('section').map(section => section.offsetLeft)).size,
    pictures: all('img').map(image => image.naturalWidth > 0),
    active: all('script, link, iframe, [href], [src]:not([src^=data])').length,
    names: all('.name').map(cell => cell.textContent),
    headline: page.querySelector('.headline b').textContent,
  };
}))">"""


def bits(count, seed):
    x = np.random.default_rng(seed).integers(0, 2, (count, 6))
    return x, (x[:, :3].sum(axis=1) > 1).astype(int)


def text_of(path, section=""):
    page = path.read_text(encoding="utf-8").partition(section or "<body>")[2]
    return " ".join(
        re.sub(r"<[^>]*>", " ", page.partition("</section>")[0] if section else page).split()
    )


def test_the_figures_agree_with_a_count_by_other_means(tmp_path):
    (x, y), (test_x, test_y) = bits(200, 0), bits(90, 1)
    test_y[:9] ^= 1
    np.savez(tmp_path / "d.npz", x_train=x, y_train=y, x_test=test_x, y_test=test_y)
    model = hwmad.train((x, y), rule="perceptron", real=True, holdout=0).model
    result = hwmad.report(model, tmp_path / "d.npz", tmp_path / "r.html")
    evaluation = result.evaluation
    assert evaluation.scores.accuracy == evaluation.unrounded == evaluation.by_width[8] == 0.9
    assert evaluation.scores.majority == np.mean(test_y == np.bincount(y).argmax())
    assert evaluation.logistic == LogisticRegression().fit(x, y).score(test_x, test_y)
    assert evaluation.fitted_rows == 200
    assert np.trace(evaluation.scores.confusion) == 81
    assert result.hardware is None and "Run hwmad quantize" in text_of(result.path)


def test_only_checks_on_this_very_verilog_are_listed(tmp_path):
    model, page = random_model((6, 4, 3)), tmp_path / "r.html"
    verilog = hwmad.emit(model, tmp_path / "rtl", stages=2).verilog
    hwmad.cosim(model, rtl=tmp_path / "rtl", simulator="icarus")
    record_check(verilog, "synthesis", "passed", "a tool", {"cells": 77, "fmax": 12.5})
    hardware = hwmad.report(model, output=page, rtl=tmp_path / "rtl").hardware
    assert re.search(
        "cosim passed .* synthesis passed a tool prove not", text_of(page, 'id="checks">')
    )
    assert hardware.latency == 2
    assert (hardware.sizes[1].cells, hardware.sizes[1].samples_a_second) == (77, 12.5e6)

    verilog.write_text(verilog.read_text() + "module added; endmodule\n")
    assert hwmad.report(model, output=page, rtl=tmp_path / "rtl").hardware.checks == ()
    assert re.search("cosim not.* prove not.* was edited", text_of(page, 'id="checks">'))
    with pytest.raises(HwmadError, match="was made from another model"):
        hwmad.report(random_model((6, 4, 3), seed=1), output=page, rtl=tmp_path / "rtl")


def test_a_folded_core_has_block_ram_and_a_rate(tmp_path):
    model = random_model((64, 16, 3))
    interval = hwmad.emit(model, tmp_path, family="ice40", fold=64).manifest.interval
    result = hwmad.report(model, output=tmp_path / "r.html", rtl=tmp_path)
    assert result.hardware.sizes[0].block_rams > 0
    sentence = f"every {interval} clocks, which is {1e6 / interval:,.0f} samples a second"
    assert sentence in text_of(result.path)


@pytest.mark.parametrize(
    ("shape", "tests", "has"),
    [
        ((1, 1), "1 yes-or-no test", "no hidden layer, and 1 output unit"),
        ((132, 139, 2), "132 yes-or-no tests", "a hidden layer of 139 units, and 2 output units"),
        ((9, 8, 4, 2, 3), "9 yes-or-no tests", "3 hidden layers of 8, 4 and 2 units, and 3 output"),
    ],
)
def test_a_shape_is_told_in_words(shape, tests, has):
    assert shape_in_words(shape).startswith(f"The network makes {tests} on each row. It has {has}")


@pytest.mark.parametrize(
    "model",
    [
        replace(model_of(([[1, -1, 0, 0, 0, 2]], [0])), classes=("0", "1")),
        model_of(([[0] * 6] * 2, [0, 1]), readout="argmax"),
        model_of(([[1] * 6], [0]), readout="argmax"),
    ],
    ids=["one sign", "constant", "one class"],
)
def test_the_smallest_models_on_the_fewest_rows(model, tmp_path):
    x = np.array([[1, 0, 0, 0, 0, 1], [0, 1, 0, 0, 0, 0]])
    hwmad.emit(model, tmp_path, stages=0)
    evaluation = hwmad.report(model, (x, [0, 0]), tmp_path / "r.html", rtl=tmp_path).evaluation
    assert evaluation.logistic is None
    assert evaluation.scores.accuracy == hwmad.predict(model, x).labels.count("0") / 2


def test_a_builds_figures_are_shown_as_measured(tmp_path):
    model = random_model((6, 4, 3))
    link = Description(12_000_000, 115_200, 3)
    build = BuildRecord(
        "icebreaker", hwmad.model_id(model), "top.bin", digest(b"bits"), link, 4321, 55, 2, 31.4
    )
    write(tmp_path, b"bits", "top.bin")
    write(tmp_path, build.to_json(), "build.json")
    page = text_of(hwmad.report(model, output=tmp_path / "r.html", build=tmp_path).path)
    assert re.search(r"Measured: the icebreaker build.* Cells \d+ 4,321 .* MHz \d+ 31 ", page)


def test_a_report_replaces_no_other_file(tmp_path):
    with pytest.raises(HwmadError, match="exists and is not a report"):
        hwmad.report(random_model((3, 2)), output=write(tmp_path, "<p>mine</p>", "index.html"))


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
@pytest.mark.parametrize("is_detector", [False, True])
def test_in_a_browser_wide_and_narrow(is_detector, tmp_path):
    labels = [*HOSTILE, "w" * 300]
    data = write(
        tmp_path,
        [HOSTILE, *([*row[:5], labels[index % 7]] for index, row in enumerate(bits(70, 0)[0]))],
    )
    record = {"curve": [{"epoch": 1, "training": 0.5}], HOSTILE[2]: "x" * 300}
    if is_detector:
        record["detector"] = {"label": labels[-1]}
    hwmad.save_model(replace(untrained(data), training=record), tmp_path / "model.json")
    arguments = [
        "report",
        str(tmp_path / "model.json"),
        str(data),
        "-o",
        str(tmp_path / "r.html"),
        "--json",
    ]
    printed = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)

    page = html.escape((tmp_path / "r.html").read_text(encoding="utf-8"))
    frames = "".join(f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (1300, 340))
    command = [
        BROWSER,
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--dump-dom",
    ]
    command += [
        f"--user-data-dir={tmp_path}/profile",
        write(tmp_path, FRAME + frames, "frames.html").as_uri(),
    ]
    dom = subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=120, check=True
    ).stdout
    wide, narrow = json.loads(html.unescape(dom[dom.index('">[{') + 2 : dom.rindex("</body>")]))

    assert (wide["columns"], narrow["columns"]) == (2, 1)
    scores = printed["evaluation"]["scores"]
    first_class = printed["evaluation"]["classes"].index(labels[-1])
    headline = scores["recall"][first_class] if is_detector else scores["accuracy"]
    for seen in (wide, narrow):
        assert (seen["overflow"], seen["active"]) == (0, 0)
        assert seen["pictures"] == [True] * (5 if is_detector else 4)
        assert set(seen["names"]) == set(labels)
        assert seen["headline"] == f"{headline:.2%}"
