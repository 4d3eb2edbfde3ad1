"""`hwmad report`: one self-contained HTML page about a model, its accuracy and its core."""

from base64 import b64encode
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from hwmad.data.opening import check_marked
from hwmad.data.readers.table import DataSource, TableOptions
from hwmad.errors import HwmadError
from hwmad.files import PathLike, write_file
from hwmad.model.file import ModelSource, as_model, model_id
from hwmad.model.model import Model
from hwmad.progress import Progress, silent
from hwmad.reports import pictures
from hwmad.reports.charts import require_charts
from hwmad.reports.evaluation import Evaluation, evaluate
from hwmad.reports.hardware import Hardware, describe_hardware
from hwmad.wording import percent, shape_in_words, window_in_words

_MARK = '<meta name="generator" content="hwmad">'
"""Every report has this line. A file that lacks it is never replaced."""


@dataclass(frozen=True)
class Report:
    """The result of `report`.

    Attributes
    ----------
    path
        The page that was written.
    evaluation
        Its figures on the data, or None if no data was given.
    hardware
        Its figures on the core, or None if the model has no integer weights.
    """

    path: Path
    evaluation: Evaluation | None
    hardware: Hardware | None


def report(
    model: ModelSource,
    data: DataSource | None = None,
    output: PathLike = "report.html",
    *,
    train: DataSource | None = None,
    rtl: PathLike | None = None,
    build: PathLike | None = None,
    family: str | None = None,
    table: TableOptions = TableOptions(),
    progress: Progress = silent,
) -> Report:
    """Write an HTML page on a model's accuracy, its core, and the checks that ran on its Verilog.

    Parameters
    ----------
    model
        A model, or the path of its file.
    data
        Labelled rows that training never saw. If None, the page gives no accuracy.
    output
        The page to write.
    train
        The training rows, from which the baselines learn. If None, they use the training pair of
        an .npz, or else `data` itself.
    rtl
        A folder that `emit` wrote. If None, the core is the one that `emit` would make.
    build
        A folder that `build` wrote, for measured size and timing.
    family
        The FPGA family, where there is no `rtl`. None is the one that the model was trained for.
    table
        How to read `data` and `train`.
    progress
        Told of each stage.

    Returns
    -------
    Report
        The page's path, and its figures.
    """
    title = Path(model).name if isinstance(model, str | Path) else "Model"
    model = as_model(model)
    require_charts()
    check_marked(output, "<!doctype html>", _MARK, "a report")
    if data is None and train is not None:
        raise HwmadError(
            "the baselines need rows to be scored on: give DATA too, or leave out --train"
        )

    progress("Planning the logic", None)
    has_core = model.integer or rtl or build
    hardware = describe_hardware(model, rtl, build, family) if has_core else None
    evaluation = None if data is None else evaluate(model, data, train, table, progress)

    progress("Drawing", None)
    write_file(output, _page(title, model, evaluation, hardware))
    return Report(path=Path(output), evaluation=evaluation, hardware=hardware)


def _page(
    title: str, model: Model, evaluation: Evaluation | None, hardware: Hardware | None
) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(count="{:,.0f}".format, percent=percent, data_url=_data_url)
    source = files("hwmad.reports").joinpath("page.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        title=title,
        model=model,
        model_id=model_id(model),
        shape=shape_in_words(
            model.network.shape, scans=model.scan is not None, analog=model.predicts_from_values
        ),
        window=window_in_words(model.scan.window, model.scan.hop) if model.scan else None,
        evaluation=evaluation,
        hardware=hardware,
        network_picture=pictures.network(model.network),
        curve_picture=pictures.learning_curve(model.training.get("curve")),
        detection_picture=pictures.detection(evaluation) if evaluation else None,
        width_picture=pictures.widths(evaluation, model)
        if evaluation and evaluation.by_width
        else None,
        margin_picture=pictures.margins(evaluation.margins)
        if evaluation and evaluation.margins
        else None,
    )


def _data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
