"""Makes the shipped offline records: python leaderboard/run.py OUT [PART...] [DATASET...]. Run it again to resume.

Each request is one `stylebench evaluate` command. As one sweep, they share batches on a GPU.
"""

import sys
from dataclasses import replace
from pathlib import Path

from stylebench.data.cards import shipped_cards
from stylebench.harness.evaluate import Request, Sweep
from stylebench.harness.hardware import find_hardware

SEEDS = 3
INPLACE, NAVIGATE, FIXED, STITCH, VARY = ALL = sorted(shipped_cards())
CIRCLES = [INPLACE, NAVIGATE]
OTHER_ESTIMATORS = {"sorl": ["ind", "mine", "sigmoid"], "sciql": ["mine", "sigmoid", "softmax"]}
HARD_CRITERIA = {NAVIGATE: ["movement_direction", "curvature_noise"], FIXED: ["backfoot_height", "frontfoot_height"]}
WITHOUT = [{"label_heads": False}, {"features": False}, {"normalise": False}, {"q_gradient": 0}]

PARTS = {
    "grid": [Request(["all", "random"], ALL, (), SEEDS), Request("scripted", CIRCLES, (), SEEDS)],
    "ablations": [
        Request("sciql", CIRCLES, ["turn_direction", "radius", "speed"], SEEDS, settings={"relabel": "random"}),
        *(
            Request(algorithm, [dataset], criterion, SEEDS, settings={"estimator": estimator})
            for dataset, criterion in [(NAVIGATE, "position"), (FIXED, "torso_height")]
            for algorithm, estimators in OTHER_ESTIMATORS.items()
            for estimator in estimators
        ),
    ],
    "plus": [Request(["sciql-plus", "sciql-plus-style-first", "sciql-plus-task-first"], ALL, (), SEEDS)],
    "plus-parts": [
        Request("sciql-plus", [dataset], criteria, SEEDS, settings=settings)
        for dataset, criteria in HARD_CRITERIA.items()
        for settings in WITHOUT
    ],
    "combinations": [
        Request(["cbc", "sciql", "sciql-plus"], [dataset], criteria, SEEDS)
        for dataset, criteria in [(NAVIGATE, "position+speed"), (VARY, "speed+torso_height")]
    ],
    "paper": [Request("sciql", [INPLACE], "position", seeds=1, preset="paper")],
}

words = sys.argv[2:]
if len(sys.argv) < 2 or not set(words) <= {*PARTS, *ALL}:
    sys.exit(f"{__doc__}\nThe parts are {', '.join(PARTS)}.")
parts, datasets = ([name for name in names if name in words] or list(names) for names in (PARTS, ALL))
hardware = find_hardware("auto", None)
cells = [
    cell
    for dataset in datasets
    for part in parts
    for request in PARTS[part]
    if dataset in request.datasets
    for cell in replace(request, datasets=dataset).cells(hardware.platform)
]
sweep = Sweep(cells, Path(sys.argv[1]), hardware)
print(len(list(sweep.run())), "records")
sweep.raise_failures()
