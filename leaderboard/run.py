"""Makes the shipped offline records: python leaderboard/run.py OUT [PART...] [DATASET...]. Run it again to resume.

Each request is one `stylebench evaluate` command. As one grid, they share batches on a GPU.
"""

import sys
from dataclasses import replace
from pathlib import Path

from stylebench.api.evaluate import Evaluation
from stylebench.api.grid import Grid
from stylebench.data.cards import shipped_cards
from stylebench.engine.hardware import find_hardware

SEEDS = 3
INPLACE, NAVIGATE, FIXED, STITCH, VARY = ALL = sorted(shipped_cards())
CIRCLES = [INPLACE, NAVIGATE]
OTHER_ESTIMATORS = {"sorl": ["ind", "mine", "sigmoid"], "sciql": ["mine", "sigmoid", "softmax"]}
HARD_CRITERIA = {NAVIGATE: ["movement_direction", "curvature_noise"], FIXED: ["backfoot_height", "frontfoot_height"]}
WITHOUT = [{"label_heads": False}, {"features": False}, {"normalise": False}, {"q_gradient": 0}]

PARTS = {
    "grid": [Evaluation(["all", "random"], ALL, (), seeds=SEEDS), Evaluation("scripted", CIRCLES, (), seeds=SEEDS)],
    "ablations": [
        Evaluation(
            "sciql", CIRCLES, ["turn_direction", "radius", "speed"], seeds=SEEDS, settings={"relabel": "random"}
        ),
        *(
            Evaluation(algorithm, [dataset], criterion, seeds=SEEDS, settings={"estimator": estimator})
            for dataset, criterion in [(NAVIGATE, "position"), (FIXED, "torso_height")]
            for algorithm, estimators in OTHER_ESTIMATORS.items()
            for estimator in estimators
        ),
    ],
    "plus": [Evaluation(["sciql-plus", "sciql-plus-style-first", "sciql-plus-task-first"], ALL, (), seeds=SEEDS)],
    "plus-parts": [
        Evaluation("sciql-plus", [dataset], criteria, seeds=SEEDS, settings=settings)
        for dataset, criteria in HARD_CRITERIA.items()
        for settings in WITHOUT
    ],
    "combinations": [
        Evaluation(["cbc", "sciql", "sciql-plus"], [dataset], criteria, seeds=SEEDS)
        for dataset, criteria in [(NAVIGATE, "position+speed"), (VARY, "speed+torso_height")]
    ],
    "protocols": [
        Evaluation(["cbc", "sciql", "scripted"], [NAVIGATE], "position", "all", seeds=SEEDS),
        Evaluation(["cbc", "sciql"], [FIXED], "angle", "all", seeds=SEEDS),
    ],
    "paper": [
        Evaluation(algorithm, [dataset], criterion, seeds=1, preset="paper")
        for algorithm, dataset, criterion in [
            ("sciql", INPLACE, "position"),
            ("cbc", FIXED, "angle"),
            ("cbc", VARY, "speed"),
        ]
    ],
}

words = sys.argv[2:]
if len(sys.argv) < 2 or not set(words) <= {*PARTS, *ALL}:
    sys.exit(f"{__doc__}\nThe parts are {', '.join(PARTS)}.")
parts, datasets = ([name for name in names if name in words] or list(names) for names in (PARTS, ALL))
hardware = find_hardware("auto", None)
entries = [
    entry
    for dataset in datasets
    for part in parts
    for request in PARTS[part]
    if dataset in request.datasets
    for entry in replace(request, datasets=dataset).entries(hardware.platform)
]
grid = Grid(entries, Path(sys.argv[1]), hardware)
grid.run()
print(len(grid.records), "records")
grid.raise_failures()
