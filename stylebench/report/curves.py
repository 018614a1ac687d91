"""The plots of training: each stage's losses, and the scores along the way."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from stylebench.assignments import assignments
from stylebench.errors import StylebenchError
from stylebench.progress import notice
from stylebench.report.canvas import MOST_PANELS, colour, grid, name_the_left_out, text
from stylebench.report.choice import Choice
from stylebench.report.scores import METRICS
from stylebench.results.files import read_records


def losses(results: Path, match: str) -> Figure:
    files = _loss_files(results, match)
    if not 0 < len(files) <= MOST_PANELS:
        raise StylebenchError(
            f"{results / 'losses'} has {len(files)} such curves. Choose 1 to {MOST_PANELS} with --match."
        )
    return _draw({}, files)


def scores_and_losses(results: Path, match: str, choice: Choice) -> Figure:
    """Stages are shared among algorithms and criteria, so only `match` and the datasets choose among losses."""
    scores: dict[str, dict[str, dict[int, pd.DataFrame]]] = {}  # by task, by method and settings, and by seed
    records = [record for record, _ in choice.apply(list(read_records(results)))]
    for record in records:
        name = " ".join([record.algorithm, record.preset or "", *assignments(record.overrides)])
        if record.curve and match in f"{record.dataset}/{record.criterion}-{record.algorithm}-seed{record.seed}":
            scores.setdefault(record.task, {}).setdefault(name, {})[record.seed] = pd.DataFrame(map(dict, record.curve))
    if not scores:
        notice("These records hold no scores from during training: `evaluate --score-every N` adds them.")
        return losses(results, match)
    scored = {record.algorithm for record in records if record.curve}
    name_the_left_out(dict.fromkeys(record.algorithm for record in records), scored, "no scores from during training")
    files = [path for path in _loss_files(results, match) if path.parent.name in (choice.dataset or [path.parent.name])]
    if len(files) + 2 * len(scores) > MOST_PANELS:
        notice(f"Only {MOST_PANELS} of the {len(files) + 2 * len(scores)} panels are drawn. Choose some with --match.")
    return _draw(scores, files)


def _draw(scores: dict[str, dict[str, dict[int, pd.DataFrame]]], files: list[Path]) -> Figure:
    figure, panels = grid(min(2 * len(scores) + len(files), MOST_PANELS), columns=4, size=(3.8, 3))
    for panel, (task, metric) in zip(panels, ((task, metric) for task in scores for metric in METRICS), strict=False):
        for index, (name, seeds) in enumerate(scores[task].items()):
            spread = pd.concat(seeds).groupby("step")[metric].agg(["mean", "min", "max"])
            panel.plot(spread.index, spread["mean"], marker=".", color=colour(index), label=text(name))
            panel.fill_between(spread.index, spread["min"], spread["max"], color=colour(index), alpha=0.15, lw=0)
        _label(panel, f"{task}\n{metric.replace('_', ' ')}")
    for panel, path in zip(panels[2 * len(scores) :], files, strict=False):
        for name, loss in _read_losses(path).items():
            panel.plot(loss.dropna(), label=text(name), marker="." if loss.count() < 20 else "")
        _label(panel, f"{path.parent.name}\n{path.stem}")
    figure.supxlabel("step")
    return figure


def _label(panel: Any, title: str) -> None:
    panel.set_title(text(title), fontsize=8)
    labels = [line.get_label() for line in panel.lines]  # given, or matplotlib would drop those that begin with _
    panel.legend(panel.lines, labels, frameon=False, fontsize=7, loc="upper left", bbox_to_anchor=(0, -0.12), ncols=2)


def _loss_files(results: Path, match: str) -> list[Path]:
    return [path for path in sorted(results.glob("losses/*/*.csv")) if match in f"{path.parent.name}/{path.stem}"]


def _read_losses(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path, dtype=float).set_index("step").rename(columns=lambda name: name.removeprefix("'"))
    except (ValueError, KeyError) as error:
        raise StylebenchError(f"{path} is not a loss curve: {error}") from None
