"""Makes the shipped `fast` records: python leaderboard/run.py OUT [DATASET...]. Run it again to resume.

Each request is one `stylebench evaluate` command. As one sweep, they share batches on a GPU.
"""

import sys
from pathlib import Path

from stylebench.data.cards import shipped_cards
from stylebench.harness.evaluate import Request, Sweep
from stylebench.harness.hardware import find_hardware

SEEDS = 3
CIRCLES = ["circle2d-inplace-v0", "circle2d-navigate-v0"]
ESTIMATOR_PAIRS = [("circle2d-navigate-v0", "position"), ("halfcheetah-fixed-v0", "torso_height")]
OTHER_ESTIMATORS = {"sorl": ["ind", "mine", "sigmoid"], "sciql": ["mine", "sigmoid", "softmax"]}

datasets = sys.argv[2:] or list(shipped_cards())
requests = [
    Request(["all", "random"], datasets, (), SEEDS),
    Request("scripted", CIRCLES, (), SEEDS),
    Request("sciql", CIRCLES, ["turn_direction", "radius", "speed"], SEEDS, settings={"relabel": "random"}),
    *(
        Request(algorithm, dataset, criterion, SEEDS, settings={"estimator": estimator})
        for dataset, criterion in ESTIMATOR_PAIRS
        for algorithm, estimators in OTHER_ESTIMATORS.items()
        for estimator in estimators
        if dataset in datasets
    ),
]
hardware = find_hardware("auto", None)
cells = [cell for request in requests for cell in request.cells(hardware.platform) if cell.card.name in datasets]
sweep = Sweep(sorted(cells, key=lambda cell: cell.card.name), Path(sys.argv[1]), hardware)
print(len(list(sweep.run())), "records")
sweep.raise_failures()
