"""Records with chosen scores."""

from pathlib import Path

import pandas as pd

from stylebench.report.scores import paper_scores
from stylebench.results.records import Record

AWKWARD_NAME = "=a<b>&c_d%e|f"


def record(alignments=(50,), returns=(0,), **fields):
    """One episode for each label."""
    labels = [
        {"label": index, "name": f"label{index}", "alignments": [alignment], "returns": [earned], "steps": [1000]}
        for index, (alignment, earned) in enumerate(zip(alignments, returns * len(alignments), strict=False))
    ]
    usual = {"dataset": "data-v0", "criterion": "speed", "card_criteria": ["speed"], "algorithm": "sciql", "seed": 0}
    usual |= {"external": False, "preset": "fast", "overrides": {}, "reference_returns": (0, 100)}
    usual |= {"settings": {"beta": 3}, "seconds": 0, "prompts": list(range(len(labels)))}
    usual |= dict.fromkeys(["dataset_hash", "criterion_hash", "device", "created"], "x")
    return Record(**usual | fields, labels=labels, versions={})


def save(records, name="results"):
    Path(name).mkdir(exist_ok=True)
    Path(name, "records.jsonl").write_text("".join(record.model_dump_json() + "\n" for record in records))
    return name


def papers_records(level):
    """The paper's figures, at the level of "dataset" or "criterion", as if we had measured them."""
    figures = paper_scores().query("criterion == 'all'" if level == "dataset" else "criterion != 'all'")
    figures = figures.replace({"criterion": {"all": "mean"}})
    cards = figures.groupby("dataset")["criterion"].unique()
    cells = figures.pivot(index=["dataset", "criterion", "algorithm"], columns="metric", values="mean")
    return [
        record(
            [row["alignment"]],
            [0 if pd.isna(row["normalized_return"]) else row["normalized_return"]],
            **dict(zip(cells.index.names, key, strict=True)),
            card_criteria=list(cards[key[0]]),
        )
        for key, row in cells.iterrows()
    ]
