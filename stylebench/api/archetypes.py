"""The tables of `archetypes report`, from fresh rollouts."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import gymnasium as gym
import numpy as np

from stylebench.criteria.combination import combine
from stylebench.criteria.criterion import Criterion
from stylebench.data.cards import is_custom, load_criterion, parts_of
from stylebench.envs.layout import check_layout
from stylebench.generation.actors import Actor
from stylebench.generation.archetypes import measure, run_alone
from stylebench.generation.sac_recipe import SacRecipe, find_body
from stylebench.report.table import Figure, Row, Table


def behaviour(actors: dict[str, Actor], recipe: SacRecipe, episodes: int) -> Table:
    styles = {"return": ".0f", "speed": ".2f", "height": ".3f", "pitch": ".3f", "percent_in_label": ".1f"}
    header = ["archetype", "return", "speed (m/s)", "height (m)", "pitch (rad)", "in its label (%)"]
    if find_body(recipe.environment).terminates:
        styles, header = styles | {"percent_fallen": ".0f"}, [*header, "episodes that fell (%)"]
    rows: list[Row] = []
    for name, actor in actors.items():
        measured = measure(actor, recipe, name, episodes)
        rows.append([name, *(Figure(measured[key], style=style) for key, style in styles.items())])
    return Table("Archetypes", f"Means over {episodes} episodes of up to 1000 steps.", header, rows)


def label_shares(actors: dict[str, Actor], recipe: SacRecipe, episodes: int, wanted: Sequence[str]) -> Iterator[Table]:
    """For each criterion, what every gait holds, and so what a policy gains by choosing among them."""
    criteria = [_criterion(name, recipe) for name in wanted]
    runs = {name: run_alone(actor, recipe, episodes) for name, actor in actors.items()}
    returns = [Figure(fmean(run.total_reward for run in own), style=".0f") for own in runs.values()]
    for criterion in criteria:
        labels = (np.concatenate(list(map(criterion, own))) for own in runs.values())
        shares = np.array([100 * np.bincount(own, minlength=len(criterion.labels)) / len(own) for own in labels])
        rows: list[Row] = [
            [name, earned, *map(Figure, own)] for name, earned, own in zip(runs, returns, shares, strict=True)
        ]
        note = f"The percentage of steps with each label, over {episodes} episodes of up to 1000 steps. "
        note += f"The best archetype for each prompt would align {shares.max(axis=0)[criterion.prompts].mean():.1f}%."
        yield Table(criterion.name, note, ["archetype", "return", *criterion.labels], rows)


def _criterion(name: str, recipe: SacRecipe) -> Criterion:
    if len(parts := parts_of(name)) > 1:
        return combine([_criterion(str(part), recipe) for part in parts])
    criterion = load_criterion(name if is_custom(name) else f"{find_body(recipe.environment).name}/{name}")
    check_layout(criterion, gym.spec(recipe.environment), "the archetypes' rollouts")
    return criterion
