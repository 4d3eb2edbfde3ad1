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
from hwmad.progress import Progress, silent
from hwmad.reports import pictures
from hwmad.reports.charts import require_charts
from hwmad.reports.evaluation import Evaluation, evaluate
from hwmad.reports.hardware import Hardware, describe_hardware

_MARK = '<meta name="generator" content="hwmad">'


@dataclass(frozen=True)
class Report:
    """The page's figures. There is no `evaluation` without data, and no `hardware` without integer weights."""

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
    """Score the model on `data`, beside baselines that learn from `train`, and describe its core.

    `rtl` is a folder that `emit` wrote, and `build` one that `build` wrote. Without `rtl`, the core is the one that
    `emit` would make for `family`.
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
    hardware = (
        describe_hardware(model, rtl, build, family) if model.integer or rtl or build else None
    )
    evaluation = None if data is None else evaluate(model, data, train, table, progress)
    progress("Drawing", None)
    templates = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(
        count="{:,.0f}".format,
        percent="{:.2%}".format,
        embedded=lambda svg: "data:image/svg+xml;base64," + b64encode(svg.encode()).decode(),
    )
    page = templates.from_string(
        files("hwmad.reports").joinpath("page.html.jinja").read_text(encoding="utf-8")
    ).render(
        title=title,
        model=model,
        model_id=model_id(model),
        evaluation=evaluation,
        hardware=hardware,
        network_picture=pictures.network(model.network),
        curve_picture=pictures.learning_curve(model.training.get("curve")),
        width_picture=evaluation and pictures.widths(evaluation, model),
        margin_picture=evaluation and pictures.margins(evaluation.margins),
    )
    write_file(output, page)
    return Report(Path(output), evaluation, hardware)
