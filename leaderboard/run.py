"""Makes the shipped offline records: python leaderboard/run.py OUT [PART...] [DATASET...]. Run it again to resume.

Each request is one `stylebench evaluate` command. As one sweep, they share batches on a GPU.
"""

import sys
from pathlib import Path

from stylebench.data.cards import shipped_cards
from stylebench.harness.evaluate import Request, Sweep
from stylebench.harness.hardware import find_hardware

SEEDS = 3
INPLACE, NAVIGATE = CIRCLES = ["circle2d-inplace-v0", "circle2d-navigate-v0"]
FIXED, VARY = "halfcheetah-fixed-v0", "halfcheetah-vary-v0"
OTHER_ESTIMATORS = {"sorl": ["ind", "mine", "sigmoid"], "sciql": ["mine", "sigmoid", "softmax"]}
HARD_CRITERIA = {NAVIGATE: ["movement_direction", "curvature_noise"], FIXED: ["backfoot_height", "frontfoot_height"]}
WITHOUT = [{"label_heads": False}, {"features": False}, {"normalise": False}, {"q_gradient": 0}]

PARTS = {
    "grid": [Request(["all", "random", "scripted"], (), (), SEEDS)],
    "ablations": [
        Request("sciql", CIRCLES, ["turn_direction", "radius", "speed"], SEEDS, settings={"relabel": "random"}),
        *(
            Request(algorithm, dataset, criterion, SEEDS, settings={"estimator": estimator})
            for dataset, criterion in [(NAVIGATE, "position"), (FIXED, "torso_height")]
            for algorithm, estimators in OTHER_ESTIMATORS.items()
            for estimator in estimators
        ),
    ],
    "plus": [Request(["sciql-plus", "sciql-plus-style-first", "sciql-plus-task-first"], (), (), SEEDS)],
    "plus-parts": [
        Request("sciql-plus", dataset, criteria, SEEDS, settings=settings)
        for dataset, criteria in HARD_CRITERIA.items()
        for settings in WITHOUT
    ],
    "combinations": [
        Request(["cbc", "sciql", "sciql-plus"], dataset, criteria, SEEDS)
        for dataset, criteria in [(NAVIGATE, "position+speed"), (VARY, "speed+torso_height")]
    ],
    "paper": [Request("sciql", INPLACE, "position", seeds=1, preset="paper")],
}

words = sys.argv[2:]
if len(sys.argv) < 2 or not set(words) <= {*PARTS, *shipped_cards()}:
    sys.exit(f"{__doc__}\nThe parts are {', '.join(PARTS)}.")
parts, datasets = ([name for name in names if name in words] or list(names) for names in (PARTS, shipped_cards()))
hardware = find_hardware("auto", None)
cells = [cell for part in parts for request in PARTS[part] for cell in request.cells(hardware.platform)]
cells = sorted((cell for cell in cells if cell.card.name in datasets), key=lambda cell: cell.card.name)
sweep = Sweep(cells, Path(sys.argv[1]), hardware)
print(len(list(sweep.run())), "records")
sweep.raise_failures()
