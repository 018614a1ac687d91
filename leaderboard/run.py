"""Makes every shipped run: python leaderboard/run.py OUT [PART...] [DATASET...]

The parts run one after another, the most important first. Stop it at any moment, and run it again to carry on: OUT
holds the records, and STYLEBENCH_CACHE the checkpoints. A name also stands for all the parts that begin with it.
"""

import sys
from dataclasses import replace
from pathlib import Path

from stylebench.api.evaluate import Evaluation
from stylebench.api.grid import Grid
from stylebench.api.imitate import Imitating
from stylebench.api.transition_kl import measure_imitators
from stylebench.data.suites import find_suite
from stylebench.engine.hardware import Hardware, find_hardware
from stylebench.generation.demonstrators import shipped_demonstrators

SEEDS = 3
MAIN, FINE = find_suite("main"), find_suite("fine")
WALKER_FIXED, WALKER_VARY = WALKERS = find_suite("walker2d").datasets
INPLACE, NAVIGATE, FIXED, STITCH, VARY = FIVE = MAIN.datasets
CIRCLES, CHEETAHS = [INPLACE, NAVIGATE], [FIXED, STITCH, VARY]
DATASETS = [*FIVE, *WALKERS, *shipped_demonstrators()]
SCIQL, PLUS, SCMB = (MAIN.families[family] for family in ("SCIQL", "SCIQL+", "SCMB"))
OTHERS = [name for name in MAIN.core if name not in SCIQL]
EXPRESSIVE = ["cflow", "cfql", "cdt"]
OTHER_ESTIMATORS = {"sorl": ["ind", "mine", "sigmoid"], "sciql": ["mine", "sigmoid", "softmax"]}
HARD_CRITERIA = {NAVIGATE: ["movement_direction", "curvature_noise"], FIXED: ["backfoot_height", "frontfoot_height"]}
COMBINATIONS = {NAVIGATE: "position+speed", VARY: "speed+torso_height"}
SCMB_WITHOUT = {
    NAVIGATE: [
        {"features": False, "asks_criterion": False},
        *({part: False} for part in ("features", "asks_criterion")),
        *({part: 0} for part in ("search_steps", "range_cost", "hard_share")),
    ],
    FIXED: [{part: 0} for part in ("disagreement_cost", "focus", "cloning_weight", "shaping", "early_share")],
}
WITHOUT = [{"label_heads": False}, {"features": False}, {"normalise": False}, {"q_gradient": 0}]

# The tasks on which the settings of cflow, cfql and cdt were searched.
CIRCLE = {NAVIGATE: ["position", "curvature_noise"]}
CHEETAH = {FIXED: ["torso_height"], VARY: ["angle"]}
HARD_CHEETAH = {FIXED: ["speed", "frontfoot_height"]}


def search(algorithm: str, tasks: dict[str, list[str]], **values: object) -> list[Evaluation]:
    """A list is swept. Each point names all the searched settings, so it stays the same run whichever `fast` takes."""
    sweep = {key: value if isinstance(value, list) else [value] for key, value in values.items()}
    return [Evaluation(algorithm, [name], criteria, first_seed=100, sweep=sweep) for name, criteria in tasks.items()]


def search_cdt(
    tasks: dict[str, list[str]], steps: int, lookahead: object, quantile: object, past: object = False, **more: object
) -> list[Evaluation]:
    return search(
        "cdt", tasks, policy_steps=steps, lookahead=lookahead, prompt_quantile=quantile, past_actions=past, **more
    )


def imitation(algorithms: str, demonstrator: str, **settings: float) -> Imitating:
    return Imitating(algorithms, None, None, None, demonstrator, None, seeds=SEEDS, settings=settings)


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
    **{
        f"ranges-seed{seed}": [
            Evaluation("scmb-ranges", [VARY, WALKER_VARY], (), "all", first_seed=seed),
            Evaluation("scmb-ranges", [VARY], FINE.criteria, ["hold", "switch"], first_seed=seed),
        ]
        for seed in range(SEEDS)
    },
    **{
        f"fine-{name}-seed{seed}": [Evaluation(name, [VARY], FINE.criteria, ["hold", "switch"], first_seed=seed)]
        for name in ("scmb", "cbc", "sciql")
        for seed in range(SEEDS)
    },
    "imitation": [
        *(imitation("all", demonstrator) for demonstrator in shipped_demonstrators()),
        *(
            imitation("dpo", "invertedpendulum-expert-v0", **change)
            for change in ({"lambda_h": 0.1}, {"lambda_h": 10}, {"multi_step": 1})
        ),
        Imitating("all", NAVIGATE, "radius", "1", None, None, seeds=SEEDS),
        Imitating("all", FIXED, "torso_height", "crawling", None, None, seeds=SEEDS),
    ],
    "search-cfql": [
        *search("cfql", CIRCLE, policy_steps=25_000, closeness=[1, 10, 100]),
        *search("cfql", {NAVIGATE: []}, policy_steps=20_000, closeness=[10, 100, 300]),
        *search("cfql", CHEETAH, policy_steps=25_000, closeness=[1, 3, 10]),
        *search("cfql", {FIXED: ["torso_height"]}, policy_steps=25_000, closeness=100),
        *search("cfql", CHEETAH, policy_steps=45_000, closeness=[0.3, 1, 3, 10, 30, 100]),
        *search("cfql", HARD_CHEETAH, policy_steps=45_000, closeness=[0.3, 1, 3, 10, 30, 100]),
    ],
    "search-cdt": [
        *search_cdt(CIRCLE, 40_000, 50, 0.9, [False, True]),
        *search_cdt(CIRCLE, 40_000, 300, [0.25, 0.5, 0.9, 1]),
        *search_cdt({NAVIGATE: ["radius"]}, 40_000, [50, 300], 0.9, [False, True]),
        *search_cdt({NAVIGATE: ["radius"]}, 40_000, 300, [0.25, 0.5]),
        *search_cdt(CHEETAH, 40_000, [50, 200], 0.9),
        *search_cdt(CHEETAH, 90_000, 50, 0.9),
        *search_cdt(HARD_CHEETAH, 90_000, 50, 0.9, learning_rate=[1e-3, 3e-3]),
    ],
    "search-cflow": [
        *search("cflow", CIRCLE, hidden=(256, 256), flow_steps=90_000, learning_rate=3e-3),
        *search("cflow", CIRCLE, hidden=(128, 128), flow_steps=220_000, learning_rate=[1e-3, 3e-3]),
        *search("cflow", CHEETAH, hidden=(256, 256), flow_steps=90_000, learning_rate=3e-3),
        *search("cflow", CHEETAH, hidden=(256, 256), flow_steps=160_000, learning_rate=[3e-4, 1e-3, 3e-3]),
    ],
}


def trials_of(part: str, datasets: list[str], device: str, generate: bool = True) -> list:
    trials = []
    for request in PARTS[part]:
        if isinstance(request, Imitating):
            if (request.dataset or request.demos_from) in datasets:
                trials += request.trials(device, generate)
        elif chosen := [name for name in request.datasets if name in datasets]:
            trials += replace(request, datasets=chosen).trials(device, generate)
    return trials


def run_part(part: str, datasets: list[str], out: Path, hardware: Hardware) -> None:
    grid = Grid(trials_of(part, datasets, hardware.platform), out, hardware)
    grid.run()
    if part == "imitation":
        measure_imitators(grid)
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
