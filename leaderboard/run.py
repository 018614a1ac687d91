"""Makes the shipped offline records: python leaderboard/run.py OUT [PART...] [DATASET...]

The parts run one after another, the most important first. Stop it at any moment, and run it again to carry on: OUT
holds the records, and STYLEBENCH_CACHE the checkpoints. A name also stands for all the parts that begin with it.
"""

import sys
from dataclasses import replace
from pathlib import Path

from stylebench.api.evaluate import Evaluation
from stylebench.api.grid import Grid
from stylebench.data.cards import PAPER_DATASETS
from stylebench.engine.hardware import Hardware, find_hardware
from stylebench.methods.catalogue import PAPER_COLUMNS

SEEDS = 3
INPLACE, NAVIGATE, FIXED, STITCH, VARY = FIVE = list(PAPER_DATASETS)
CIRCLES, CHEETAHS = [INPLACE, NAVIGATE], [FIXED, STITCH, VARY]
WALKERS = ["walker2d-fixed-v0", "walker2d-vary-v0"]
DATASETS = FIVE + WALKERS
SCIQL = ["sciql", "sciql-style-first", "sciql-task-first"]
PLUS = [name.replace("sciql", "sciql-plus") for name in SCIQL]
OTHERS = [name for name in PAPER_COLUMNS if name not in SCIQL]
EXPRESSIVE = ["cflow", "cfql", "cdt"]
OTHER_ESTIMATORS = {"sorl": ["ind", "mine", "sigmoid"], "sciql": ["mine", "sigmoid", "softmax"]}
HARD_CRITERIA = {NAVIGATE: ["movement_direction", "curvature_noise"], FIXED: ["backfoot_height", "frontfoot_height"]}
COMBINATIONS = {NAVIGATE: "position+speed", VARY: "speed+torso_height"}
SCMB = ["scmb", "scmb-style-first", "scmb-task-first"]
SCMB_WITHOUT = {
    NAVIGATE: [
        {"features": False, "asks_criterion": False},
        *({part: False} for part in ("features", "asks_criterion")),
        *({part: 0} for part in ("search_steps", "range_cost", "hard_share")),
    ],
    FIXED: [{part: 0} for part in ("disagreement_cost", "focus", "cloning_weight", "shaping", "early_share")],
}
WITHOUT = [{"label_heads": False}, {"features": False}, {"normalise": False}, {"q_gradient": 0}]

# The requests of one part form one grid, so they share batches on a GPU. Each is one `stylebench evaluate` command.
PARTS = {
    **{
        f"paper-{seeds}-{columns}-{environment}": [Evaluation(algorithms, datasets, (), "all", preset="paper", **runs)]
        for seeds, runs in {"first": {"seeds": 1}, "later": {"first_seed": 1, "seeds": 4}}.items()
        for columns, algorithms in {"sciql": SCIQL, "others": OTHERS}.items()
        for environment, datasets in {"halfcheetah": CHEETAHS, "circle2d": CIRCLES}.items()
    },
    **{
        f"grid-{columns}-seed{seed}": [Evaluation(algorithms, FIVE, (), "all", first_seed=seed)]
        for columns, algorithms in {"sciql": SCIQL, "others": OTHERS, "plus": PLUS}.items()
        for seed in range(SEEDS)
    },
    "references": [Evaluation("random", FIVE, seeds=SEEDS), Evaluation("scripted", CIRCLES, (), "all", seeds=SEEDS)],
    **{f"scmb-seed{seed}": [Evaluation(SCMB, FIVE, (), "all", first_seed=seed)] for seed in range(SEEDS)},
    "scmb-parts": [
        Evaluation("scmb", [dataset], settings=settings)
        for dataset, changes in SCMB_WITHOUT.items()
        for settings in changes
    ],
    "scmb-combinations": [
        Evaluation("scmb", [dataset], criteria, seeds=SEEDS) for dataset, criteria in COMBINATIONS.items()
    ],
    "ablations": [
        Evaluation(
            "sciql", CIRCLES, ["turn_direction", "radius", "speed"], seeds=SEEDS, settings={"relabel": "current"}
        ),
        *(
            Evaluation(algorithm, [dataset], criterion, seeds=SEEDS, settings={"estimator": estimator})
            for dataset, criterion in [(NAVIGATE, "position"), (FIXED, "torso_height")]
            for algorithm, estimators in OTHER_ESTIMATORS.items()
            for estimator in estimators
        ),
    ],
    "plus-parts": [
        Evaluation("sciql-plus", [dataset], criteria, seeds=SEEDS, settings=settings)
        for dataset, criteria in HARD_CRITERIA.items()
        for settings in WITHOUT
    ],
    "combinations": [
        Evaluation(["cbc", "sciql", "sciql-plus"], [dataset], criteria, seeds=SEEDS)
        for dataset, criteria in COMBINATIONS.items()
    ],
    **{
        f"{name}-seed{seed}": [Evaluation(algorithms, datasets, (), "all", first_seed=seed)]
        for name, algorithms, datasets in [
            ("expressive", EXPRESSIVE, FIVE),
            ("walker2d", ["bc", "cbc", *SCIQL], WALKERS),
            ("walker2d-scmb", SCMB, WALKERS),
        ]
        for seed in range(SEEDS)
    },
}


def run_part(part: str, datasets: list[str], out: Path, hardware: Hardware) -> None:
    entries = [
        entry
        for request in PARTS[part]
        for dataset in datasets
        if dataset in request.datasets
        for entry in replace(request, datasets=dataset).entries(hardware.platform)
    ]
    grid = Grid(entries, out, hardware)
    grid.run()
    print(f"{part}: {len(grid.records)} records", flush=True)
    grid.raise_failures()


def named(word: str) -> list[str]:
    return [word] if word in PARTS else [part for part in PARTS if part.startswith(f"{word}-")]


if __name__ == "__main__":
    words = sys.argv[2:]
    if len(sys.argv) < 2 or not all(word in DATASETS or named(word) for word in words):
        sys.exit(f"{__doc__}\nThe parts are {', '.join(PARTS)}.")
    hardware = find_hardware("auto", None)
    for part in dict.fromkeys([part for word in words for part in named(word)] or PARTS):
        run_part(part, [name for name in DATASETS if name in words] or DATASETS, Path(sys.argv[1]), hardware)
