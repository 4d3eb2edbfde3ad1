"""A study's results as tables and plots."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from hwmad.learning.study.design import CONTENDERS
from hwmad.learning.study.estimates import Interval
from hwmad.learning.study.results import Point, Study


class _Measure(NamedTuple):
    """An attribute of `Point`, with its title and the format of its numbers."""

    name: str
    title: str
    format: str

    def of(self, point: Point) -> Interval | None:
        interval: Interval | None = getattr(point, self.name)
        return interval

    def cell(self, point: Point) -> str:
        interval = self.of(point)
        if interval is None:
            return ""
        mean, low, high = (
            format(value, self.format) for value in (interval.mean, interval.low, interval.high)
        )
        return f"{mean} ({low} to {high})"


_SUCCESS = _Measure("success", "Success", ".0%")
_PRESENTATIONS = _Measure("presentations", "Presentations", ",.0f")
_OPERATIONS = _Measure("operations", "Operations", ",.0f")
_TEST_ACCURACY = _Measure("test_accuracy", "Test accuracy", ".1%")
_CONFIDENCE = _Measure("confidence", "Confidence of an adapted unit", ".3g")
_STEPS = _Measure("steps", "Steps for a flip", ".2f")
_DISTURBANCE = _Measure("disturbance", "Other samples disturbed", ".1%")

_COMPARED = (_SUCCESS, _PRESENTATIONS, _OPERATIONS, _TEST_ACCURACY)
_BY_RATE = (_SUCCESS, _PRESENTATIONS, _CONFIDENCE, _STEPS, _DISTURBANCE)
_ALL_MEASURES = (*_COMPARED, _CONFIDENCE, _STEPS, _DISTURBANCE)

_VERDICTS = {1: "better", 0: "no clear difference", -1: "worse", None: ""}
_MARKERS = ("o", "s", "D", "^")
"""The marker of each contender."""

FILES = ("study.md", "study.csv", "comparison.png", "rates.png")


def study_files(study: Study) -> dict[str, str | bytes]:
    """The contents of each of `FILES` for `study`, by name."""
    contents = (_page(study), _csv(study), _comparison_plot(study), _rates_plot(study))
    return dict(zip(FILES, contents, strict=True))


def comparison_tables(study: Study) -> str:
    """Each contender's figures in `study`, and then the verdicts, in Markdown."""
    titles = [measure.title for measure in _COMPARED]
    figures = [
        [point.task, point.contender, *(measure.cell(point) for measure in _COMPARED)]
        for point in study.comparison
    ]
    verdicts = [
        [claim.task, *(_VERDICTS[claim.verdicts[measure.name]] for measure in _COMPARED)]
        for claim in study.claims
    ]
    paragraphs = [
        f"Means over {len(study.seeds)} seeds, with 95% confidence intervals:",
        _markdown_table(["Task", "Rule", *titles], figures),
        "The improved rule against Mays's update, each in the form that did better in tuning:",
        _markdown_table(["Task", *titles], verdicts),
    ]
    return "\n\n".join(paragraphs)


def _page(study: Study) -> str:
    paragraphs = [
        "# The improved rule against Madaline Rule II",
        "The improved rule is a reconstruction. "
        "A start succeeds when a whole epoch passes without a mistake. "
        "Presentations and operations are those of the starts that succeeded.",
        comparison_tables(study),
        "![The comparison](comparison.png)",
        "## Settings",
        f"The results are from seeds {study.seeds[0]} to {study.seeds[-1]}. "
        f"The settings were chosen on seeds {study.tuning_seeds[0]} to {study.tuning_seeds[-1]}.",
        _settings_table(study),
        "## The rate",
        "![The studies of the rate](rates.png)",
        _rates_table(study),
    ]
    return "\n\n".join(paragraphs) + "\n"


def _settings_table(study: Study) -> str:
    judged = {claim.task: (claim.improved, claim.mays) for claim in study.claims}
    header = ["Task", "Hidden units", "Most epochs", "Rule", "Setting", "In the verdict"]
    rows = []
    for point in study.comparison:
        in_verdict = "yes" if point.contender in judged[point.task] else ""
        epochs = str(point.epochs)
        rows.append(
            [point.task, _hidden(point), epochs, point.contender, _setting(point), in_verdict]
        )
    return _markdown_table(header, rows)


def _rates_table(study: Study) -> str:
    header = ["Task", "Hidden units", "Rate", *(measure.title for measure in _BY_RATE)]
    rows = []
    for point in study.rates:
        cells = [measure.cell(point) for measure in _BY_RATE]
        rows.append([point.task, _hidden(point), f"{point.options['rate']:g}", *cells])
    return _markdown_table(header, rows)


def _hidden(point: Point) -> str:
    return "-".join(map(str, point.hidden))


def _setting(point: Point) -> str:
    """The options that are numbers. The contender's name already tells the others."""
    return ", ".join(
        f"{name} {value:g}" for name, value in point.options.items() if not isinstance(value, str)
    )


def _markdown_table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    lines = []
    for row in (header, rule, *rows):
        padded = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        lines.append(f"| {' | '.join(padded)} |")
    return "\n".join(lines)


def _csv(study: Study) -> str:
    """A line for each measure of each point."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["part", "task", "hidden", "epochs", "rule", "setting", "measure", "mean", "low", "high"]
    )
    for part, points in (("comparison", study.comparison), ("rate", study.rates)):
        for point in points:
            key = [part, point.task, _hidden(point), point.epochs, point.contender, _setting(point)]
            for measure in _ALL_MEASURES:
                if interval := measure.of(point):
                    writer.writerow(
                        [*key, measure.name, interval.mean, interval.low, interval.high]
                    )
    return text.getvalue()


def _comparison_plot(study: Study) -> bytes:
    """A panel for each measure, with a row for each task and a marker for each contender."""
    tasks = [claim.task for claim in study.claims]
    figure, (panels,) = _new_figure(1, _COMPARED, height=2 + 0.5 * len(tasks))
    for panel, measure in zip(panels, _COMPARED, strict=True):
        for index, contender in enumerate(CONTENDERS):
            points = [point for point in study.comparison if point.contender == contender]
            offset = (index - (len(CONTENDERS) - 1) / 2) / 6  # Within a task's row.
            bars = _error_bars([row + offset for row in range(len(tasks))], points, measure)
            panel.errorbar(
                bars.means,
                bars.places,
                xerr=[bars.below, bars.above],
                fmt=_MARKERS[index],
                markersize=4,
                label=contender,
            )
        panel.set(
            yticks=range(len(tasks)),
            yticklabels=tasks if panel is panels[0] else [],
            ylim=(len(tasks) - 0.5, -0.5),
        )
        _format_axis(panel.xaxis, panel.set_xscale, measure)

    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(CONTENDERS))
    return _png(figure)


def _rates_plot(study: Study) -> bytes:
    """A panel for each task and measure, with a line for each size of network."""
    tasks = _distinct(point.task for point in study.rates)
    figure, grid = _new_figure(len(tasks), _BY_RATE, height=3 * len(tasks))
    for task, panels in zip(tasks, grid, strict=True):
        of_task = [point for point in study.rates if point.task == task]
        for panel, measure in zip(panels, _BY_RATE, strict=True):
            for hidden in _distinct(map(_hidden, of_task)):
                points = [point for point in of_task if _hidden(point) == hidden]
                bars = _error_bars([point.options["rate"] for point in points], points, measure)
                panel.errorbar(
                    bars.places, bars.means, yerr=[bars.below, bars.above], marker=".", label=hidden
                )
            panel.set(xscale="log", xlabel="Rate")
            _format_axis(panel.yaxis, panel.set_yscale, measure)
        panels[0].set_ylabel(task)
        panels[_BY_RATE.index(_STEPS)].legend(title="Hidden units")
    return _png(figure)


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _new_figure(rows: int, measures: Sequence[_Measure], *, height: float) -> tuple[Any, Any]:
    """A figure, and its grid of panels, with a titled column for each measure."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3 * len(measures), height), layout="constrained")
    grid = figure.subplots(rows, len(measures), squeeze=False)
    for panel, measure in zip(grid[0], measures, strict=True):
        panel.set_title(measure.title, fontsize="medium")
    return figure, grid


class _ErrorBars(NamedTuple):
    """At each place, a mean, and how far its interval reaches below and above it."""

    places: list[float]
    means: list[float]
    below: list[float]
    above: list[float]


def _error_bars(places: list[float], points: list[Point], measure: _Measure) -> _ErrorBars:
    """The bars of those points that have the measure."""
    bars = _ErrorBars(places=[], means=[], below=[], above=[])
    for place, point in zip(places, points, strict=True):
        if interval := measure.of(point):
            bars.places.append(place)
            bars.means.append(interval.mean)
            # Rounding can put a bound just past the mean, and Matplotlib refuses a negative bar.
            bars.below.append(abs(interval.mean - interval.low))
            bars.above.append(abs(interval.high - interval.mean))
    return bars


def _format_axis(axis: Any, set_scale: Any, measure: _Measure) -> None:
    """Show shares as percentages, and anything else on a log scale if it has a positive value."""
    _, highest = axis.get_data_interval()
    if measure.format.endswith("%"):
        axis.set_major_formatter("{x:.0%}")
    elif highest > 0:
        set_scale("log")
    axis.grid(alpha=0.3)


def _png(figure: Any) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    return image.getvalue()
