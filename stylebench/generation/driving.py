"""`ngsim`: publishing recorded traffic as a dataset, with recovered actions and labels."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from statistics import fmean

import gymnasium as gym
import numpy as np

from stylebench.criteria.criterion import Criterion
from stylebench.data import store
from stylebench.data.arrays import content_hash
from stylebench.data.cards import DatasetCard, load_criterion
from stylebench.data.registry import check_pinned
from stylebench.envs.driving import environment, signals
from stylebench.envs.driving.drivers import replays
from stylebench.envs.driving.ngsim import FREEWAYS, read_rows
from stylebench.envs.driving.tracks import make_traffic
from stylebench.envs.driving.traffic import Traffic, save_traffic
from stylebench.envs.horizon import episode_steps
from stylebench.errors import StylebenchError, unknown
from stylebench.generation.publish import describe_labels, publish, writing
from stylebench.progress import notice
from stylebench.schema import lowercase
from stylebench.trajectory import Trajectory

CREDIT = "US Department of Transportation, Federal Highway Administration (2016), doi:10.21949/1504477"


def ngsim(
    files: str | Path | Iterable[str | Path],
    name: str,
    *,
    location: str | None = None,
    lane: int | None = None,
    force: bool = False,
) -> str:
    """Publish and register the traffic in NGSIM's trajectory files, with labels. Returns the dataset's name."""
    paths = [Path(file).expanduser() for file in ([files] if isinstance(files, str | Path) else files)]
    location = location and lowercase(location)
    if location not in (None, *FREEWAYS):
        raise unknown("freeway", str(location), FREEWAYS)
    if not paths:
        raise StylebenchError("give at least one NGSIM file.")
    chosen = {key: value for key, value in {"location": location, "lane": lane}.items() if value is not None}
    words = [*(str(path.absolute()) for path in paths), *(f"--{key}={value}" for key, value in chosen.items())]
    with writing(name, force):
        traffic, episodes = _replayed(_read(paths, location, lane))
        traffic_hash = content_hash(traffic.arrays())
        spec = gym.spec(environment.id)
        spec = replace(spec, kwargs={"dataset_id": f"{store.NAMESPACE}/{name}", "traffic_hash": traffic_hash})
        data = list(compress(episodes, ~traffic.cars.held_out))
        tests = compress(episodes, traffic.cars.held_out)
        card = DatasetCard(
            name=name,
            description=f"Human driving from NGSIM, with recovered actions. Recorded by the {CREDIT}.",
            environment=environment.id,
            reference_returns=(0, round(fmean(episode.total_reward for episode in tests), 1)),
            criteria=_criteria(data, steered=lane is None),
            terminations="either",
        )
        recipe = {"source": [path.name for path in paths], "label_noise": 0.0, "seed": 0} | chosen
        command = shlex.join(["stylebench", "ngsim", *words, f"--name={name}"])
        metadata = publish(data, card, spec, recipe, command, partial(save_traffic, traffic, traffic_hash))
    describe_labels(metadata)
    check_pinned(name, metadata.content_hash)
    return name


def _read(paths: list[Path], location: str | None, lane: int | None) -> Traffic:
    rows, understood = read_rows(paths, location, lane)
    for sentence in understood:
        notice(sentence)
    return make_traffic(rows, steered=lane is None)


def _replayed(traffic: Traffic) -> tuple[Traffic, list[Trajectory]]:
    """With only the cars whose own driving finishes, and their episodes."""
    episodes = list(replays(traffic, episode_steps(gym.spec(environment.id))))
    finished = np.array([episode.succeeded for episode in episodes])
    cars = traffic.cars.only(finished)
    held_out = int(cars.held_out.sum())
    notice(
        f"Their own driving finishes for {finished.sum():,} of {len(finished):,} cars ({finished.mean():.1%}). "
        f"{held_out:,} of those are held out for scoring."
    )
    if held_out in (0, finished.sum()):
        raise StylebenchError("too few cars finish for both a dataset and a held-out part. Give more traffic.")
    kept = list(compress(episodes, finished))
    for number, episode in enumerate(kept):
        episode.infos["car"][:] = number
    return replace(traffic, cars=cars), kept


def _criteria(episodes: list[Trajectory], steered: bool) -> tuple[Criterion, ...]:
    names = ["headway", "harshness", "speed", *(["lane", "offset"] if steered else [])]
    criteria = {name: load_criterion(f"driving/{name}") for name in names}
    criteria["speed"] = criteria["speed"].model_copy(update={"edges": _speed_edges(episodes)})
    return tuple(criteria.values())


def _speed_edges(episodes: list[Trajectory]) -> tuple[float, float]:
    """Traffic caps the speed, so these are the data's thirds: in whole m/s, unless they lie too close for that."""
    thirds = np.quantile(np.concatenate([signals.speed(episode) for episode in episodes]), [1 / 3, 2 / 3])
    low, high = thirds.round(0 if np.ptp(thirds) > 2 else 2).tolist()
    return low, max(high, low + 0.01)
