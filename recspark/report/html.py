"""The evaluation report: one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recspark.report.terminal import lift_text

_COLUMNS = {
    "ndcg": "NDCG",
    "lift": "Lift",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "map": "MAP",
    "mrr": "MRR",
    "hit_rate": "Hit rate",
    "coverage": "Coverage",
    "novelty": "Novelty",
    "diversity": "Diversity",
}
_SEGMENTS = {"all": "All users", "thin": "Thin users", "heavy": "Heavy users", "new": "New users"}
_BLUE, _GREY = "#2f6db3", "#a9b1ba"


def render_report(report: Mapping[str, Any], k: int) -> str:
    found = {(m["segment"], m["k"], m["model"], m["metric"]): m for m in report["measures"]}
    names = dict.fromkeys(m["model"] for m in report["measures"])
    models = sorted(names, key=lambda model: -found["all", k, model, "ndcg"]["value"])
    segments = {s: label for s, label in _SEGMENTS.items() if (s, k, models[0], "ndcg") in found}
    measured = {m["metric"] for m in report["measures"]}
    environment = Environment(
        loader=PackageLoader("recspark.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        report,
        k=k,
        found=found,
        models=models,
        segments=segments,
        lift_text=lift_text,
        cutoffs=sorted({m["k"] for m in report["measures"]}, key=lambda cut: (cut != k, cut)),
        columns={metric: label for metric, label in _COLUMNS.items() if metric in measured},
        comparison_chart=_comparison(found, models, report["to_beat"], segments, k),
        shape_chart=_shape(report["shape"]["histograms"]),
    )


def _comparison(
    found: Mapping[Any, Any],
    models: Sequence[str],
    to_beat: Sequence[str],
    segments: Mapping[str, str],
    k: int,
) -> str:
    figure = Figure((11, 1.2 + 0.36 * len(models)), layout="constrained")
    panels = figure.subplots(1, len(segments), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (segment, label) in zip(panels, segments.items(), strict=True):
        rows = [found[segment, k, model, "ndcg"] for model in reversed(models)]
        bars = axes.barh(
            # A rival's name is text, not a formula.
            [row["model"].replace("$", r"\$") for row in rows],
            [row["value"] for row in rows],
            xerr=[row["high"] - row["value"] if row["high"] else 0 for row in rows],
            color=[_GREY if row["model"] in to_beat else _BLUE for row in rows],
            height=0.65,
        )
        axes.bar_label(bars, fmt="%.3f", padding=4, fontsize=9)
        axes.margins(x=0.2)
        _finish(axes, f"{label} ({rows[0]['count']:,})", f"NDCG@{k}")
    panels[0].set_xlim(left=0)
    return _embedded(figure)


def _shape(histograms: Mapping[str, Sequence[int]]) -> str:
    figure = Figure((11, 2.4), layout="constrained")
    panels = figure.subplots(1, len(histograms), squeeze=False)[0]
    for axes, (title, counts) in zip(panels, histograms.items(), strict=True):
        axes.bar(range(len(counts)), counts, width=0.9, align="edge", color=_BLUE)
        ticks = range(0, len(counts) + 1, 1 + len(counts) // 7)
        axes.set_xticks(ticks, [f"{2**tick:,}" for tick in ticks])
        axes.set_ylabel(f"{title.split()[-1]}s")
        _finish(axes, title, title.split()[0].lower())
    return _embedded(figure)


def _finish(axes: Axes, title: str, label: str) -> None:
    axes.set_title(title, loc="left", fontsize=11)
    axes.set_xlabel(label)
    axes.spines[["top", "right"]].set_visible(False)


def _embedded(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
