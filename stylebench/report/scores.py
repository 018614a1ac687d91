"""From records to scores by label, by criterion and by dataset."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd

from stylebench.files import shipped
from stylebench.report.statistics import interval, mean_of_means
from stylebench.results.records import Record, label_frame
from stylebench.results.run import Run

ALL = "all"  # the criterion of a dataset's own score
METRICS = ("alignment", "normalized_return")
SUCCESS = "success"  # a third, on tasks with a goal
KEYS = ["dataset", "criterion", "label", "algorithm", "metric"]  # `label` is empty for a mean over labels
TASK = ["dataset", "criterion", "algorithm", "metric"]


def per_seed(records: list[Record]) -> pd.DataFrame:
    """KEYS, `seed` and `value`."""
    frame = label_frame(records)
    metrics = [name for name in (*METRICS, SUCCESS) if name in frame]
    return frame.melt([*KEYS[:-1], "seed"], metrics, "metric").dropna(subset="value")


def learned_judges(records: Iterable[Run]) -> str:
    names = dict.fromkeys(str(record.criterion) for record in records if record.learned_judge)
    return f"The judge of {', '.join(names)} is learned from marked clips." if names else ""


def aggregate(records: list[Record], intervals: bool = False) -> pd.DataFrame:
    """KEYS, `mean`, `std` and `seeds`. As in the paper, the std is across seeds for each label, then averaged."""
    if not records:
        return pd.DataFrame(columns=[*KEYS, "mean", "std", "seeds", "low", "high"])
    values = per_seed(records)
    by_label = values.groupby(KEYS, sort=False)["value"]
    labels = pd.DataFrame(
        {"mean": by_label.mean(), "std": by_label.std(ddof=0), "seeds": by_label.size()}
    ).reset_index()
    criteria = _average(labels, TASK).assign(label="")
    cards = {record.dataset: record.card_criteria for record in records}
    on_card = criteria[[row.criterion in cards[row.dataset] for row in criteria.itertuples()]]
    # A dataset's score exists only when every criterion on its card has one.
    present = on_card.groupby(["dataset", "algorithm", "metric"])["criterion"].transform("size")
    complete = on_card[present == on_card["dataset"].map({name: len(card) for name, card in cards.items()})]
    datasets = _average(complete.assign(criterion=ALL), TASK).assign(label="")
    scores = pd.concat([datasets, criteria, labels], ignore_index=True)[[*KEYS, "mean", "std", "seeds"]]
    # Rounded, so that a tie prints the same way although the last bit of a sum differs between library versions.
    return (_with_intervals(scores, values, cards) if intervals else scores).round(9)


@cache
def paper_scores() -> pd.DataFrame:
    """The figures that the SCIQL paper prints, in the shape of `aggregate`."""
    return pd.read_csv(shipped("leaderboard") / "paper_results.csv").assign(label="", seeds=5)


def _average(scores: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return scores.groupby(keys, sort=False, as_index=False).agg({"mean": "mean", "std": "mean", "seeds": "min"})


def _with_intervals(scores: pd.DataFrame, values: pd.DataFrame, cards: dict[str, list[str]]) -> pd.DataFrame:
    over_labels = values.groupby([*TASK, "seed"], as_index=False)["value"].mean().assign(label="")
    runs = {key: group.to_numpy() for key, group in pd.concat([values, over_labels]).groupby(KEYS)["value"]}
    bounds = []
    for dataset, criterion, *rest in scores[KEYS].itertuples(index=False):
        strata = [runs[(dataset, name, *rest)] for name in (cards[dataset] if criterion == ALL else [criterion])]
        bounds.append(interval(strata, mean_of_means))
    return scores.assign(low=np.array(bounds)[:, 0], high=np.array(bounds)[:, 1])
