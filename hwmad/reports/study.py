"""A study's results as tables and plots."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from typing import Any

from hwmad.learning.study.design import CONTENDERS, Point, Study
from hwmad.learning.study.estimates import Interval

_MEASURES = {
    "success": ("Success", ".0%"),
    "presentations": ("Presentations", ",.0f"),
    "operations": ("Operations", ",.0f"),
    "test_accuracy": ("Test accuracy", ".1%"),
    "confidence": ("Confidence of an adapted unit", ".3g"),
    "steps": ("Steps for a flip", ".2f"),
    "disturbance": ("Other samples disturbed", ".1%"),
}
_COMPARED = tuple(_MEASURES)[:4]
_BY_RATE = ("success", "presentations", "confidence", "steps", "disturbance")
_VERDICTS = {1: "better", 0: "no clear difference", -1: "worse", None: ""}

FILES = ("study.md", "study.csv", "comparison.png", "rates.png")


def study_files(study: Study) -> dict[str, str | bytes]:
    contents = _page(study), _csv(study), _comparison_plot(study), _rates_plot(study)
    return dict(zip(FILES, contents, strict=True))


def comparison_tables(study: Study) -> str:
    """Each contender's figures, and then the verdicts, in Markdown."""
    titles = [_MEASURES[name][0] for name in _COMPARED]
    figures = (
        [point.task, point.contender, *_cells(point, _COMPARED)] for point in study.comparison
    )
    verdicts = (
        [claim.task, *(_VERDICTS[claim.verdicts[name]] for name in _COMPARED)]
        for claim in study.claims
    )
    return "\n\n".join(
        [
            f"Means over {len(study.seeds)} seeds, with 95% confidence intervals:",
            _table(["Task", "Rule", *titles], figures),
            "The improved rule against Mays's update, each in the form that did better in tuning:",
            _table(["Task", *titles], verdicts),
        ]
    )


def _page(study: Study) -> str:
    seeds, tuning = (f"{seeds[0]} to {seeds[-1]}" for seeds in (study.seeds, study.tuning_seeds))
    champions = {
        (claim.task, name) for claim in study.claims for name in (claim.improved, claim.mays)
    }
    settings = (
        [
            p.task,
            _shape(p),
            str(p.epochs),
            p.contender,
            _options(p),
            "yes" * ((p.task, p.contender) in champions),
        ]
        for p in study.comparison
    )
    rates = (
        [p.task, _shape(p), f"{p.options['rate']:g}", *_cells(p, _BY_RATE)] for p in study.rates
    )
    parts = [
        "# The improved rule against Madaline Rule II",
        "The improved rule is a reconstruction. A start succeeds when a whole epoch passes without a mistake. "
        "Presentations and operations are those of the starts that succeeded.",
        comparison_tables(study),
        "![The comparison](comparison.png)",
        f"## Settings\n\nThe results are from seeds {seeds}. The settings were chosen on seeds {tuning}.",
        _table(
            ["Task", "Hidden units", "Most epochs", "Rule", "Setting", "In the verdict"], settings
        ),
    ]
    by_rate = _table(
        ["Task", "Hidden units", "Rate", *(_MEASURES[name][0] for name in _BY_RATE)], rates
    )
    return (
        "\n\n".join([*parts, "## The rate", "![The studies of the rate](rates.png)", by_rate])
        + "\n"
    )


def _shape(point: Point) -> str:
    return "-".join(map(str, point.hidden))


def _options(point: Point) -> str:
    return ", ".join(
        f"{name} {value:g}" for name, value in point.options.items() if not isinstance(value, str)
    )


def _cells(point: Point, names: Iterable[str]) -> Iterable[str]:
    for name in names:
        estimate, form = getattr(point, name), _MEASURES[name][1]
        yield (
            f"{estimate.mean:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"
            if estimate
            else ""
        )


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _csv(study: Study) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["part", "task", "hidden", "epochs", "rule", "setting", "measure", "mean", "low", "high"]
    )
    for part, points in (("comparison", study.comparison), ("rate", study.rates)):
        for p in points:
            writer.writerows(
                [
                    part,
                    p.task,
                    _shape(p),
                    p.epochs,
                    p.contender,
                    _options(p),
                    name,
                    *astuple(getattr(p, name)),
                ]
                for name in _MEASURES
                if getattr(p, name)
            )
    return text.getvalue()


def _comparison_plot(study: Study) -> bytes:
    tasks = [claim.task for claim in study.claims]
    figure, (panels,) = _figure(1, _COMPARED, height=2 + 0.5 * len(tasks))
    for panel, name in zip(panels, _COMPARED, strict=True):
        for index, contender in enumerate(CONTENDERS):
            points = [point for point in study.comparison if point.contender == contender]
            places, means, reaches = _series(
                [row + (index - 1.5) / 6 for row in range(len(tasks))], points, name
            )
            panel.errorbar(
                means, places, xerr=reaches, fmt="osD^"[index], markersize=4, label=contender
            )
        panel.set(
            yticks=range(len(tasks)),
            yticklabels=tasks if panel is panels[0] else [],
            ylim=(len(tasks) - 0.5, -0.5),
        )
        _scale(panel.xaxis, panel.set_xscale, name)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(CONTENDERS)
    )
    return _png(figure)


def _rates_plot(study: Study) -> bytes:
    tasks = list(dict.fromkeys(point.task for point in study.rates))
    figure, grid = _figure(len(tasks), _BY_RATE, height=3 * len(tasks))
    for task, panels in zip(tasks, grid, strict=True):
        own = [point for point in study.rates if point.task == task]
        for panel, name in zip(panels, _BY_RATE, strict=True):
            for shape in dict.fromkeys(map(_shape, own)):
                points = [point for point in own if _shape(point) == shape]
                panel.errorbar(
                    *_series([p.options["rate"] for p in points], points, name),
                    marker=".",
                    label=shape,
                )
            panel.set(xscale="log", xlabel="Rate")
            _scale(panel.yaxis, panel.set_yscale, name)
        panels[0].set_ylabel(task)
        panels[3].legend(title="Hidden units")
    return _png(figure)


def _figure(rows: int, names: Sequence[str], *, height: float) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3 * len(names), height), layout="constrained")
    grid = figure.subplots(rows, len(names), squeeze=False)
    for panel, name in zip(grid[0], names, strict=True):
        panel.set_title(_MEASURES[name][0], fontsize="medium")
    return figure, grid


def _series(
    places: list[float], points: list[Point], name: str
) -> tuple[list[float], list[float], list[list[float]]]:
    """The places that have an estimate, its mean, and how far its interval reaches down and up."""
    found: dict[float, Interval] = {
        x: getattr(p, name) for x, p in zip(places, points, strict=True) if getattr(p, name)
    }
    down, up = (
        [abs(e.mean - e.low) for e in found.values()],
        [abs(e.high - e.mean) for e in found.values()],
    )
    return list(found), [estimate.mean for estimate in found.values()], [down, up]


def _scale(axis: Any, set_scale: Any, name: str) -> None:
    if _MEASURES[name][1].endswith("%"):
        axis.set_major_formatter("{x:.0%}")
    elif axis.get_data_interval()[1] > 0:
        set_scale("log")
    axis.grid(alpha=0.3)


def _png(figure: Any) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    return image.getvalue()
